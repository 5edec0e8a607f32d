//! `vec_auto`: the whole team copies, in the widest vectors that the layouts allow.

use super::operands::Operands;
use super::{conditions, global_shared, registers};
use crate::dispatch::conditions::{scope_within_cta, whole_team};
use crate::dispatch::context::DispatchContext;
use crate::dispatch::variant::{Refusal, Variant};
use tirx_ir::{Block, MemoryScope, TileCall, TileOp};

pub(super) const VARIANT: Variant = Variant {
    name: "vec_auto",
    ops: &[TileOp::Copy],
    priority: 10,
    summary: "Every thread of the team copies its share, in the widest vectors that the layouts allow.",
    force_only: false,
    lower,
};

fn lower(call: &TileCall, context: &mut DispatchContext) -> Result<Block, Refusal> {
    let copy = Operands::of(call)?;
    scope_within_cta(context)?;
    conditions::matching_regions(copy, context)?;
    conditions::two_memories(copy, context)?;
    whole_team(context)?;
    match copy.one_in(MemoryScope::Local) {
        Some((local, memory)) => registers::lower(call, copy, local, memory, context),
        None => Ok(global_shared::plan(copy, context)?.0.code(&[], context)),
    }
}
