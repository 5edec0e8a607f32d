//! Blackwell's variants on tensor memory. Only their first conditions are here, so that no op is handed past one that
//! might take it. Like TVM's, these do not look at the target.

use super::Condition;
use super::conditions::scope_among;
use super::context::DispatchContext;
use super::variant::{Refusal, Variant};
use tirx_ir::{Block, ExecScope, MemoryScope, TileCall, TileOp};

pub(super) const VARIANTS: &[Variant] = &[
    Variant {
        name: "smem->tmem",
        ops: &[TileOp::CopyAsync],
        priority: 10,
        summary: "One thread starts a copy from shared memory to Blackwell's tensor memory.",
        force_only: false,
        lower: |call, context| {
            route(call, context, "from shared to tensor memory", |from, to| {
                from.is_shared() && to == MemoryScope::Tmem
            })?;
            at_scope(context, &[ExecScope::Thread])
        },
    },
    Variant {
        name: "tmem<->local",
        ops: &[TileOp::CopyAsync],
        priority: 10,
        summary: "A warpgroup copies between Blackwell's tensor memory and its registers.",
        force_only: false,
        lower: |call, context| {
            use MemoryScope::{Local, Tmem};
            let is_taken = |from, to| matches!((from, to), (Local, Tmem) | (Tmem, Local));
            route(call, context, "between tensor memory and registers", is_taken)?;
            at_scope(context, &[ExecScope::Warpgroup])
        },
    },
    Variant {
        name: "tcgen05",
        ops: &[TileOp::GemmAsync],
        priority: 10,
        summary: "Blackwell's matrix instructions, accumulating in tensor memory.",
        force_only: false,
        lower: |call, context| {
            let memory = call.region("C").map(|region| region.tensor.scope);
            let found = memory.map_or("no tensor".into(), |memory| format!("one in {memory}"));
            let condition = Condition::new("memory", "an accumulator in tensor memory", found);
            context.require(memory == Some(MemoryScope::Tmem), condition.remedy("before Blackwell, use `gemm`"))?;
            at_scope(context, &[ExecScope::Thread, ExecScope::Warp])
        },
    },
];

fn route(
    call: &TileCall,
    context: &mut DispatchContext,
    needed: &str,
    is_taken: fn(MemoryScope, MemoryScope) -> bool,
) -> Result<(), Condition> {
    let route = call.region("src").zip(call.region("dst")).map(|(src, dst)| (src.tensor.scope, dst.tensor.scope));
    let found = route.map_or("a value in place of a region".into(), |(from, to)| format!("one from {from} to {to}"));
    let condition = Condition::new("memory", format!("a copy {needed}"), found);
    context.require(route.is_some_and(|(from, to)| is_taken(from, to)), condition)
}

fn at_scope(context: &mut DispatchContext, scopes: &[ExecScope]) -> Result<Block, Refusal> {
    scope_among(context, scopes)?;
    Err(Refusal::NotModelled("it is a Blackwell variant, whose other conditions and code are left out here".into()))
}
