//! `vec_auto`: the whole team copies, in the widest vectors that the layouts allow.

use super::operands::Operands;
use super::{conditions, global_shared, registers};
use crate::dispatch::Condition;
use crate::dispatch::context::DispatchContext;
use crate::dispatch::variant::{Refusal, Variant};
use tirx_ir::{Block, ExecScope, MemoryScope, TileCall, TileOp};

pub(super) const VARIANT: Variant = Variant {
    name: "vec_auto",
    ops: &[TileOp::Copy],
    priority: 10,
    summary: "Every thread of the team copies its share, in the widest vectors that the layouts allow.",
    force_only: false,
    lower,
};

fn lower(call: &TileCall, context: &mut DispatchContext) -> Result<Block, Refusal> {
    use ExecScope::{Cta, Thread, Warp, Warpgroup};
    let copy = Operands::of(call)?;
    conditions::scope_among(&[Thread, Warp, Warpgroup, Cta], context)?;
    conditions::matching_regions(copy, context)?;
    let route = Condition::new("memories", "a copy between two of global, shared and local", copy.route());
    context.require(copy.changes_memory(), route.clone().remedy("copy through a tensor in another of the three"))?;
    let threads = conditions::whole_team(context)?;
    match (copy.one_in(MemoryScope::Local), copy.one_in(MemoryScope::Global)) {
        (Some((local, memory)), _) => registers::lower(call, copy, local, memory, context),
        (_, Some((global, shared))) => global_shared::lower(copy, global, shared, threads, context),
        _ => Err(route.into()),
    }
}
