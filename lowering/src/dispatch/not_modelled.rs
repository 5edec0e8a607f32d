//! TVM's Blackwell variants. They have their leading conditions, and stop the lowering where they might win.

use super::Condition;
use super::conditions::{layout_of, scope_among};
use super::context::DispatchContext;
use super::copy::conditions::matching_regions;
use super::copy::operands::Operands;
use super::variant::{Refusal, Variant};
use tirx_ir::MemoryScope::{Local, Tmem};
use tirx_ir::{Block, DType, ExecScope, TileCall, TileOp};

const INTO_TENSOR_MEMORY: Variant = Variant {
    name: "smem->tmem",
    ops: &[TileOp::CopyAsync],
    priority: 10,
    summary: "A Blackwell copy from shared memory to tensor memory.",
    force_only: false,
    lower: from_shared,
};

pub(super) const VARIANTS: &[Variant] = &[
    INTO_TENSOR_MEMORY,
    Variant {
        name: "tmem<->local",
        summary: "A Blackwell copy between tensor memory and registers.",
        lower: with_registers,
        ..INTO_TENSOR_MEMORY
    },
    Variant {
        name: "tcgen05",
        ops: &[TileOp::GemmAsync],
        summary: "Blackwell's matrix instructions, accumulating in tensor memory.",
        lower: product,
        ..INTO_TENSOR_MEMORY
    },
];

fn might_win(instruction: &str) -> Result<Block, Refusal> {
    Err(Refusal::NotModelled(format!(
        "its leading conditions hold, and `{instruction}` is an instruction of Blackwell"
    )))
}

fn from_shared(call: &TileCall, context: &mut DispatchContext) -> Result<Block, Refusal> {
    let copy = Operands::of(call)?;
    let (dst, src) = (&copy.dst.tensor, &copy.src.tensor);
    let route = Condition::new("memories", "a copy from shared to tmem", copy.route());
    context.require(src.scope.is_shared() && dst.scope == Tmem, route)?;
    for region in copy.both() {
        layout_of(context, region)?;
    }
    let sizes = Condition::new("same size", "elements of one size", format!("{} copied to {}", src.dtype, dst.dtype));
    context.require(src.dtype.scalar.bits() == dst.dtype.scalar.bits(), sizes.remedy("convert with `Tx.cast`"))?;
    scope_among(context, &[ExecScope::Thread])?;
    might_win("tcgen05.cp")
}

fn with_registers(call: &TileCall, context: &mut DispatchContext) -> Result<Block, Refusal> {
    let copy = Operands::of(call)?;
    let route = Condition::new("memories", "a copy between tmem and local", copy.route());
    context.require(copy.one_in(Tmem).is_some_and(|(_, other)| other.tensor.scope == Local), route)?;
    matching_regions(copy, context)?;
    scope_among(context, &[ExecScope::Warpgroup])?;
    might_win(if copy.dst.tensor.scope == Local { "tcgen05.ld" } else { "tcgen05.st" })
}

fn product(call: &TileCall, context: &mut DispatchContext) -> Result<Block, Refusal> {
    scope_among(context, &[ExecScope::Thread, ExecScope::Warp])?;
    let [Some(c), Some(a), Some(b)] = ["C", "A", "B"].map(|name| call.region(name).map(|region| &region.tensor)) else {
        return Err(Condition::new("operands", "three regions of tensors", "a value in place of one").into());
    };
    let found = format!("C in {}, A in {} and B in {}", c.scope, a.scope, b.scope);
    let memories = Condition::new("memories", "C in tmem, A in shared or tmem, and B in shared", found)
        .remedy("before Blackwell, load fragments into registers and use `gemm`");
    let in_place = c.scope == Tmem && (a.scope == Tmem || a.scope.is_shared()) && b.scope.is_shared();
    context.require(in_place, memories).map_err(Refusal::Declined)?;
    let sums = Condition::new("accumulator", "a float32 C", c.dtype).remedy("accumulate in float32");
    context.require(c.dtype == DType::F32, sums).map_err(Refusal::Declined)?;
    might_win("tcgen05.mma")
}
