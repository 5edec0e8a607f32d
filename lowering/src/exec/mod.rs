//! Exec contexts: the threads that dispatch believes reach a statement.

use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use tirx_ir::{Axis, ExecScope, Expr, Module, StmtId};

/// `extent` indices along an axis, from `offset`, `stride` apart. Any of them may be known only at run time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AxisRange {
    pub extent: Expr,
    pub offset: Expr,
    pub stride: Expr,
}

pub type AxisMap = BTreeMap<Axis, AxisRange>;

/// The box of threads at a statement, split by the statement's scope.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExecContext {
    /// A tile op's scope; `Thread` for any other statement.
    pub scope: ExecScope,
    /// The box, over `laneid`, `warpid` and the CTA axes. Empty where no box is tracked.
    pub active: AxisMap,
    /// The teams that each run their own instance.
    pub inter: AxisMap,
    /// The threads that cooperate on one instance.
    pub intra: AxisMap,
    /// Why `inter` and `intra` are empty, where they are not tracked.
    pub untracked: Option<String>,
}

/// The context of every statement on the device.
pub(crate) fn contexts(_module: &Module) -> FxHashMap<StmtId, ExecContext> {
    FxHashMap::default()
}
