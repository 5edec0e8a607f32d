//! Hints: small changes to a kernel that dispatch has been shown to reward.

use crate::{Options, Trace};
use tirx_ir::StmtId;

/// A change, with what dispatching the changed kernel gave.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hint {
    /// "a row stride of 36 in place of 33 in `A`".
    pub change: String,
    /// "gives 128-bit loads in place of 32-bit ones".
    pub effect: String,
    /// What else the author must see to. Only the dispatch is verified, not that the kernel still means the same.
    pub caveats: Vec<String>,
    /// The winner after the change.
    pub variant: String,
    pub vector_bits: Option<i64>,
    /// Where the change needs no edit of the file, the options that make it.
    pub options: Option<Options>,
}

impl std::fmt::Display for Hint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.change, self.effect)
    }
}

impl Trace {
    /// The changes that give a tile op a better variant or a wider vector, best first. Dispatches once for each change
    /// that it tries, so keep the answer.
    pub fn hints(&self, _op: StmtId) -> Vec<Hint> {
        Vec::new()
    }
}
