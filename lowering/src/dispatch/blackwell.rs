//! Blackwell's variants on tensor memory. Only their first conditions are here, so that no op is handed past one that
//! might take it. Like TVM's, these do not look at the target.

use super::Condition;
use super::conditions::{layout_of, scope_among};
use super::context::DispatchContext;
use super::copy::conditions::matching_regions;
use super::copy::operands::Operands;
use super::variant::{Refusal, Variant};
use tirx_ir::{Block, DType, ExecScope, MemoryScope, TileCall, TileOp};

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
            same_element_size(Operands::of(call)?, context)?;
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
            matching_regions(Operands::of(call)?, context)?;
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
            factors_and_sums(call, context).map_err(Refusal::Declined)?;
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

fn same_element_size(copy: Operands, context: &mut DispatchContext) -> Result<(), Condition> {
    for region in copy.both() {
        layout_of(context, region)?;
    }
    let [dst, src] = copy.both().map(|region| region.tensor.dtype);
    let sizes = Condition::new("same size", "elements of one size", format!("{src} copied to {dst}"));
    context.require(src.scalar.bits() == dst.scalar.bits(), sizes.remedy("convert with `Tx.cast`"))
}

fn factors_and_sums(call: &TileCall, context: &mut DispatchContext) -> Result<(), Condition> {
    let [Some(c), Some(a), Some(b)] = ["C", "A", "B"].map(|name| call.region(name).map(|region| &region.tensor)) else {
        return Err(Condition::new("operands", "three regions of tensors", "a value in place of one"));
    };
    let found = format!("A in {} and B in {}", a.scope, b.scope);
    let memories = Condition::new("factors", "A in shared or tensor memory, and B in shared", found);
    let in_place = (a.scope == MemoryScope::Tmem || a.scope.is_shared()) && b.scope.is_shared();
    context.require(in_place, memories.remedy("copy them to shared memory first"))?;
    let sums = Condition::new("accumulator type", "C in float32", c.dtype);
    context.require(c.dtype == DType::F32, sums.remedy("accumulate in float32"))
}

fn at_scope(context: &mut DispatchContext, scopes: &[ExecScope]) -> Result<Block, Refusal> {
    scope_among(context, scopes)?;
    Err(Refusal::NotModelled("it is a Blackwell variant, whose other conditions and code are left out here".into()))
}
