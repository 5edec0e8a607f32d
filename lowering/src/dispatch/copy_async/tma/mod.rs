//! Copies between global and shared memory by Hopper's tensor memory accelerator. `docs/tma.md` lists their conditions.

mod auto;
mod emit;
mod explicit;
mod faults;
mod keywords;
mod limits;
mod operands;
mod plan;
mod proof;
mod refine;
mod reshape;

use crate::dispatch::Condition;
use crate::dispatch::conditions::{Checked, layout_of, scope_among};
use crate::dispatch::context::DispatchContext;
use crate::dispatch::variant::{Refusal, Variant};
use keywords::{Direction, Keywords};
use operands::Operands;
use tirx_ir::{Block, ExecScope, MemoryScope, TileCall, TileOp};

pub(super) const AUTO: Variant = Variant {
    name: "tma_auto",
    ops: &[TileOp::CopyAsync],
    priority: 10,
    summary: "One thread starts TMA copies, with the largest box that the two layouts allow.",
    force_only: false,
    lower: |call, context| lower(call, context, Mode::Auto),
};

pub(super) const EXPLICIT: Variant = Variant {
    name: "tma_explicit",
    summary: "One thread starts one TMA copy, whose box is the global region as it is written.",
    lower: |call, context| lower(call, context, Mode::Explicit),
    ..AUTO
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// Whatever cannot be proved is refused.
    Auto,
    /// Whatever cannot be disproved is the author's to answer for.
    Explicit,
}

fn lower(call: &TileCall, context: &mut DispatchContext, mode: Mode) -> Result<Block, Refusal> {
    let operands = predicates(call, context)?;
    let keywords = Keywords::read(call, context, &operands, mode).map_err(Refusal::Declined)?;
    if let Some(feature) = keywords.blackwell_feature {
        return Err(Refusal::NotModelled(format!("{feature} is a TMA mode of Blackwell")));
    }
    build(context, &operands, &keywords, mode).map_err(Refusal::Declined)
}

fn predicates<'c>(call: &'c TileCall, context: &mut DispatchContext) -> Checked<Operands<'c>> {
    let regions = call.region("dst").zip(call.region("src"));
    let condition = Condition::new("operands", "two regions", format!("{} regions", call.regions().count()));
    let (dst, src) = context.require_some(regions, condition)?;
    let (to, from) = (dst.tensor.scope, src.tensor.scope);
    let operands = match (from, to) {
        (MemoryScope::Global, _) if to.is_shared() => Some((Direction::Load, dst, src)),
        (_, MemoryScope::Global) if from.is_shared() => Some((Direction::Store, src, dst)),
        _ => None,
    };
    let condition = Condition::new("memory", "a copy between global and shared memory", format!("{from} to {to}"));
    let (direction, shared, global) =
        context.require_some(operands, condition.remedy("stage the data in shared memory, or use `copy`"))?;
    let (shared_layout, global_layout) = (layout_of(context, shared)?, layout_of(context, global)?);
    scope_among(context, &[ExecScope::Thread])
        .map_err(|condition| condition.remedy("write `Tx.copy_async(...)` under an `if` that picks one thread"))?;
    Ok(Operands { direction, shared, shared_layout, global, global_layout })
}

fn build(context: &mut DispatchContext, operands: &Operands, keywords: &Keywords, mode: Mode) -> Checked<Block> {
    let (plan, alternatives) = match mode {
        Mode::Auto => (auto::plan(context, operands, keywords)?, Vec::new()),
        Mode::Explicit => explicit::plans(context, operands, keywords)?,
    };
    plan.record_choices(context);
    faults::warn(context, operands, &plan);
    emit::code(context, operands, keywords, &plan, &alternatives)
}
