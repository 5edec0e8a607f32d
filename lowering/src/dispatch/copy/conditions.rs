//! Conditions that several variants share.

use super::operands::{Operands, long_dimensions};
use crate::dispatch::Condition;
use crate::dispatch::context::DispatchContext;
use tirx_ir::arith::Analyzer;
use tirx_ir::{Axis, Dim, ExecScope, Expr, Region, ThreadTag};

pub(super) fn scope_among(allowed: &[ExecScope], context: &mut DispatchContext) -> Result<(), Condition> {
    let names: Vec<_> = allowed.iter().map(|scope| scope.name()).collect();
    let scope = context.scope_kind;
    let condition = Condition::new("scope", format!("{} scope", names.join(" or ")), format!("{scope} scope"));
    context.require(allowed.contains(&scope), condition)
}

pub(super) fn same_type(copy: Operands, context: &mut DispatchContext) -> Result<(), Condition> {
    let (dst, src) = (copy.dst.tensor.dtype, copy.src.tensor.dtype);
    let condition = Condition::new("same type", "one element type on both sides", format!("{src} copied to {dst}"));
    context.require(dst == src, condition.remedy("convert with `Tx.cast`"))
}

/// What every variant but the forced ones asks of the two regions.
pub(super) fn matching_regions(copy: Operands, context: &mut DispatchContext) -> Result<(), Condition> {
    let bare = copy.both().into_iter().find(|region| region.tensor.layout.is_none());
    let found = bare.map_or("one on each".into(), |region| format!("none on `{}`", region.tensor.name()));
    let layouts = Condition::new("layouts", "a layout on both tensors", found);
    context.require(bare.is_none(), layouts.remedy("leave out `layout=None`, and give the tensor a dimension"))?;
    same_type(copy, context)?;

    let shape = |region: &Region| -> Vec<Expr> { long_dimensions(region).into_iter().map(|(_, size)| size).collect() };
    let [dst, src] = copy.both().map(shape);
    let same = dst.len() == src.len() && dst.iter().zip(&src).all(|(a, b)| Analyzer::default().can_prove_equal(a, b));
    let needed = "regions of one shape, dimensions of 1 aside";
    let condition = Condition::new("same shape", needed, format!("{src:?} copied to {dst:?}"));
    context.require(same, condition.remedy("slice or `view` one side to the other's shape"))
}

/// The extent of `threadIdx.x`, which TVM takes for the size of the CTA.
pub(super) fn threads_along_x(context: &DispatchContext) -> Option<i64> {
    context.launch_params.get(&ThreadTag::Thread(Dim::X))?.1.as_int()
}

/// Requires that no `if` has narrowed the team, and gives its number of threads.
pub(super) fn whole_team(context: &mut DispatchContext) -> Result<i64, Condition> {
    let scope = context.scope_kind;
    let mut whole = vec![(Axis::LaneId, 32)];
    match scope {
        ExecScope::Thread => return Ok(1),
        ExecScope::Warpgroup => whole.push((Axis::WidInWg, 4)),
        ExecScope::Cta => {
            let unknown = || Condition::new("whole team", "a CTA whose size is known at compile time", "one whose size is not");
            whole.push((Axis::WarpId, threads_along_x(context).ok_or_else(unknown)? / 32));
        }
        _ => {}
    }
    let flat = context.launch_params.iter().all(|(tag, (_, extent))| {
        !matches!(tag, ThreadTag::Thread(Dim::Y | Dim::Z)) || extent.is_int(1)
    });
    for &(axis, extent) in &whole {
        let range = context.intra.get(&axis);
        let holds = range.is_some_and(|range| range.extent.is_int(extent) && range.offset.is_int(0));
        let found = range.map_or("threads that dispatch has lost track of".into(), |range| {
            format!("{axis} [{}, {}]", range.extent, range.offset)
        });
        let remedy = match axis {
            Axis::WarpId if !flat => "give the CTA one dimension: only `threadIdx.x` is counted".into(),
            _ => format!("let every thread of the {scope} reach the op, or give it a smaller scope"),
        };
        let condition = Condition::new("whole team", format!("the whole {scope}: {axis} [{extent}, 0]"), found);
        context.require(holds, condition.remedy(remedy))?;
    }
    Ok(whole.iter().map(|(_, extent)| extent).product())
}
