//! What a variant is.

use super::context::DispatchContext;
use super::{Condition, Origin};
use tirx_ir::{Block, TileCall, TileOp};

pub(super) type Family<'a> = (Origin, &'a [Variant]);

/// One way to implement some tile ops.
pub(crate) struct Variant {
    pub name: &'static str,
    pub ops: &'static [TileOp],
    pub priority: i32,
    /// One sentence on the code that it makes.
    pub summary: &'static str,
    /// The dispatcher rejects such a variant unless `dispatch=` names it.
    pub force_only: bool,
    /// Checks its conditions with [`DispatchContext::require`], then builds the code. Whatever it adds to the context
    /// is dropped if it refuses.
    pub lower: fn(&TileCall, &mut DispatchContext) -> Result<Block, Refusal>,
}

/// Why a variant gave no code. `?` on a [`Condition`] makes a rejection.
#[derive(Debug)]
pub(crate) enum Refusal {
    Rejected(Condition),
    Declined(Condition),
    NotModelled(String),
}

impl From<Condition> for Refusal {
    fn from(condition: Condition) -> Self {
        Self::Rejected(condition)
    }
}
