//! `local`: a reduction of registers, in one of three forms.

use super::operands::Reduction;
use super::{across_lanes, shares};
use crate::dispatch::Condition;
use crate::dispatch::conditions::{all_in_registers, scope_among, unswizzled_layout_of};
use crate::dispatch::context::DispatchContext;
use crate::dispatch::regions::element_count;
use crate::dispatch::variant::{Refusal, Variant};
use tirx_ir::{Block, Diagnostic, ExecScope, TileCall};

pub(super) const VARIANT: Variant = Variant {
    name: "local",
    ops: super::OPS,
    priority: 10,
    summary: "Each thread reduces its own registers; in a warp, shuffles may then combine the lanes.",
    force_only: false,
    lower,
};

fn lower(call: &TileCall, context: &mut DispatchContext) -> Result<Block, Refusal> {
    let reduction = Reduction::of(call)?;
    all_in_registers(context, &[reduction.dst, reduction.src])?;
    reduction.check_types(context)?;
    scope_among(context, &[ExecScope::Thread, ExecScope::Warp, ExecScope::Warpgroup])?;
    let scope = context.scope_kind;
    if scope == ExecScope::Thread {
        return in_one_thread(&reduction, context);
    }
    if reduction.exchanges {
        let condition = Condition::new("shuffles", "warp scope for `thread_reduce=True`", format!("{scope} scope"));
        context.require(scope == ExecScope::Warp, condition.remedy("reduce across warps through shared memory"))?;
    }
    let src_layout = unswizzled_layout_of(context, reduction.src)?;
    let dst_layout = unswizzled_layout_of(context, reduction.dst)?;
    match across_lanes::Plan::of(src_layout, dst_layout).filter(|_| scope == ExecScope::Warp) {
        Some(plan) => plan.build(&reduction, context).map_err(Refusal::Declined),
        None => shares::lower(&reduction, src_layout, dst_layout, context),
    }
}

fn in_one_thread(reduction: &Reduction, context: &mut DispatchContext) -> Result<Block, Refusal> {
    let dimensions = reduction.dimensions(context).map_err(Refusal::Declined)?;
    let (results, room) = (dimensions.results(), element_count(&reduction.dst.ranges));
    if context.analyzer().can_prove(&results.differs(&room)) {
        let message = format!("this reduction has {results} results, but its destination has {room} elements");
        context
            .warnings
            .push(Diagnostic::warning(message).help("TVM does not check this; correct `axes` or the regions"));
    }
    context.chose("form", "one thread, in a loop", None);
    Ok(reduction.in_one_thread(&dimensions))
}
