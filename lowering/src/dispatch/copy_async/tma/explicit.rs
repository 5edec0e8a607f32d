//! `tma_explicit`: the descriptor is the global tensor as declared, and the box is the region.

use super::keywords::Keywords;
use super::operands::{Operands, SharedTile, memory_layout, shown};
use super::plan::{Dimension, Plan};
use super::proof::{same, times};
use super::{Mode, limits};
use crate::dispatch::Condition;
use crate::dispatch::conditions::{Checked, layout_of};
use crate::dispatch::context::DispatchContext;
use tirx_ir::arith::simplify;
use tirx_ir::{Expr, Layout, LayoutIter, Range, Region};

/// The plan for the op's own tensor, and one for each of `src_selector` with its condition.
pub(super) fn plans(
    context: &mut DispatchContext,
    operands: &Operands,
    keywords: &Keywords,
) -> Checked<(Plan, Vec<(Expr, Plan)>)> {
    let shared = operands.shared_tile(context, Mode::Explicit)?;
    let needed = format!("a region of `{}` that is one run of memory, in order", operands.shared.tensor.name());
    let condition = Condition::new("contiguous box", needed, shown(&shared.shard))
        .remedy("copy whole rows of an unpadded tensor, or let `tma_auto` follow the layout");
    context.require(Layout::of_shard(shared.shard.clone()).is_trivial(), condition)?;
    let main = plan(context, operands.global, operands.global_layout, &shared, keywords)?;
    let mut alternatives = Vec::new();
    for (chosen, tensor) in &keywords.other_sources {
        let kind = |tensor: &tirx_ir::Tensor| format!("{} in {} dimensions", tensor.dtype, tensor.shape.len());
        let condition =
            Condition::new("src_selector", format!("`{}` of {}", tensor.name(), kind(&main.tensor)), kind(tensor));
        context.require(kind(tensor) == kind(&main.tensor), condition.remedy("select among tensors of one kind"))?;
        let region = Region { tensor: tensor.clone(), ranges: operands.global.ranges.clone() };
        let layout = layout_of(context, &region)?;
        alternatives.push((chosen.clone(), plan(context, &region, layout, &shared, keywords)?));
    }
    Ok((main, alternatives))
}

fn plan(
    context: &mut DispatchContext,
    Region { tensor, ranges }: &Region,
    layout: &Layout,
    shared: &SharedTile,
    keywords: &Keywords,
) -> Checked<Plan> {
    memory_layout(context, tensor, layout)?;
    let follows_shape = layout.shard.len() == tensor.shape.len()
        && layout.shard.iter().zip(&tensor.shape).all(|(iter, size)| same(&iter.extent, size));
    let needed = format!("an unswizzled layout of `{}` with one stride for each of {:?}", tensor.name(), tensor.shape);
    let found = layout.swizzle.map_or_else(|| shown(&layout.shard), |_| "a swizzle".into());
    let condition = Condition::new("strided tensor", needed, found).remedy("view it in the shape of its layout");
    context.require(follows_shape && layout.swizzle.is_none() && !ranges.is_empty(), condition)?;
    let dimension = |((iter, size), range): ((&LayoutIter, &Expr), &Range)| Dimension {
        size: size.clone(),
        stride: times(&iter.stride, tensor.dtype.bytes() as i64),
        start: range.min.clone(),
        extent: simplify(&range.extent),
        is_walked: false,
    };
    let dimensions = layout.shard.iter().zip(&tensor.shape).zip(ranges).rev().map(dimension).collect();
    let plan = Plan::new(context, (tensor, layout), dimensions, shared, keywords)?;
    limits::require_all(context, &plan, keywords, Mode::Explicit)?;
    Ok(plan)
}
