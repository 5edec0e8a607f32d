//! `tma_auto`: the descriptor follows the order of shared memory, and the box grows along it while it stays legal.

use super::keywords::Keywords;
use super::operands::{Operands, SharedTile, analyzer, memory_layout, regular_part, shown};
use super::plan::{Dimension, Plan};
use super::proof::{same, times};
use super::refine::refine;
use super::{Mode, limits, reshape};
use crate::dispatch::Condition;
use crate::dispatch::conditions::{Checked, constant_extents};
use crate::dispatch::context::DispatchContext;
use tirx_ir::{Axis, Expr, Layout, LayoutIter, Region};

pub(super) fn plan(context: &mut DispatchContext, operands: &Operands, keywords: &Keywords) -> Checked<Plan> {
    let (tensor, dtype) = (&operands.global.tensor, operands.shared.tensor.dtype);
    let condition = Condition::new("same type", "one element type", format!("{} and {dtype}", tensor.dtype));
    context.require(tensor.dtype == dtype, condition.remedy("copy first, then `cast`"))?;
    let extents: Vec<_> = constant_extents(context, operands.global)?.into_iter().map(Expr::from).collect();
    let shared = operands.shared_tile(context, Mode::Auto)?;
    let runs = runs(context, &shared, &extents)?;
    let order = memory_order(context, &runs)?;
    let layout = memory_layout(context, tensor, operands.global_layout)?;
    let mut dimensions = dimensions(context, operands.global, &layout, &runs, &extents)?;
    // Within a run the innermost comes first. Those of extent 1 only carry a coordinate, and go last.
    let level = |run: &Option<usize>| order.iter().position(|each| Some(*each) == *run);
    dimensions.sort_by_key(|(at, run, _)| level(run).map_or((usize::MAX, *at), |level| (level, usize::MAX - at)));
    let levels: Vec<_> = dimensions.iter().map(|(_, run, _)| level(run)).collect();
    let dimensions = dimensions.into_iter().map(|(.., dimension)| dimension).collect();
    let whole = Plan::new(context, (tensor, &layout), dimensions, &shared, keywords)?;
    let with_box_of = |runs: usize| {
        let mut plan = whole.clone();
        for (dimension, level) in plan.dimensions.iter_mut().zip(&levels) {
            dimension.is_walked = level.is_some_and(|level| level >= runs);
        }
        reshape::legalised(plan, keywords)
    };
    let plan = largest_legal((1..=order.len()).map(with_box_of))?;
    limits::require_all(context, &plan, keywords, Mode::Auto)?;
    Ok(plan)
}

/// The last of the first unbroken series of legal plans.
fn largest_legal(plans: impl Iterator<Item = Checked<Plan>>) -> Checked<Plan> {
    let mut best = Err(Condition::new("box", "a box", "none"));
    for plan in plans {
        if let (Ok(best), Err(broken)) = (&mut best, &plan) {
            let best: &mut Plan = best;
            best.limited_by = Some(format!("a larger box {broken}"));
            break;
        }
        best = plan;
    }
    best
}

fn shapes_nest(found: String) -> Condition {
    Condition::new("shapes nest", "regions of one size, whose dimensions and tiles divide one another", found)
        .remedy("give both regions the same shape, in multiples of the layouts' tiles")
}

/// The shared region's shard, cut at the edges of the global region's dimensions.
fn runs(context: &mut DispatchContext, shared: &SharedTile, extents: &[Expr]) -> Checked<Vec<LayoutIter>> {
    let own: Vec<_> = shared.shard.iter().map(|iter| iter.extent.clone()).collect();
    let condition = shapes_nest(format!("{own:?} in shared memory and {extents:?} in global"));
    let digits = context.require_some(refine([&own, extents]), condition)?;
    Ok(digits
        .iter()
        .map(|digit| LayoutIter::new(&digit.extent, digit.stride(0, &shared.shard), Axis::Memory))
        .collect())
}

/// The runs of more than one element, by rising stride. Together they must fill a stretch of memory.
fn memory_order(context: &mut DispatchContext, runs: &[LayoutIter]) -> Checked<Vec<usize>> {
    let mut order: Vec<_> = (0..runs.len()).filter(|&run| !same(&runs[run].extent, 1)).collect();
    order.sort_by_key(|&run| runs[run].stride.as_int());
    let filled = order.iter().map(|&run| &runs[run]).try_fold(Expr::from(1), |filled, run| {
        (run.stride.as_int().is_some() && same(&run.stride, &filled)).then(|| times(&filled, &run.extent))
    });
    let condition =
        Condition::new("no gaps", "a shared region of several elements with no gaps between them", shown(runs))
            .remedy("copy whole rows, and swizzle the shared tensor in place of padding it");
    context.require(filled.is_some() && !order.is_empty(), condition)?;
    Ok(order)
}

/// Slices dimension by dimension, so that each keeps a stride of its own.
fn sliced_by_dimension(Region { tensor, ranges }: &Region, layout: &Layout) -> Option<Layout> {
    let (grouped, separators) = layout.group(&tensor.shape).ok()?;
    let mut shard = Vec::new();
    for (at, ends) in separators.windows(2).enumerate() {
        let own = Layout::of_shard(grouped.shard[ends[0]..ends[1]].to_vec());
        shard.extend(own.slice(&tensor.shape[at..=at], &ranges[at..=at]).ok()??.shard);
    }
    Some(Layout::of_shard(shard))
}

/// A dimension for each digit that the runs, the region and the global layout have in common, with its position and,
/// unless its extent is 1, its run.
fn dimensions(
    context: &mut DispatchContext,
    region: &Region,
    layout: &Layout,
    runs: &[LayoutIter],
    extents: &[Expr],
) -> Checked<Vec<(usize, Option<usize>, Dimension)>> {
    let (tensor, analyzer) = (&region.tensor, analyzer(context));
    let sliced = regular_part(context, tensor, layout, Some(sliced_by_dimension(region, layout)))?;
    let (tiles, run_extents) = (sliced.extents(), Vec::from_iter(runs.iter().map(|run| run.extent.clone())));
    let condition = shapes_nest(format!("{run_extents:?} in shared memory and {tiles:?} in the global layout"));
    let digits = context.require_some(refine([&tiles, &run_extents, extents]), condition)?;
    let mut dimensions = Vec::new();
    for (at, digit) in digits.iter().enumerate() {
        let [_, (run, _), (axis, step)] = &digit.within;
        let (mut size, mut start) = (digit.extent.clone(), Expr::from(0));
        // The outermost digit of a dimension spans the rest of the tensor, in steps of the digits inside it.
        if at == 0 || digits[at - 1].within[2].0 != *axis {
            let (whole, first) = (&tensor.shape[*axis], &region.ranges[*axis].min);
            if !step.is_int(1) {
                let divides = |value: &Expr| analyzer.can_prove_equal(&(value % step), &0.into());
                let needed = format!(
                    "dimension {axis} of `{}` and the region's start in it to be multiples of {step}",
                    tensor.name()
                );
                let condition = Condition::new("whole tiles", needed, format!("size `{whole}` and start `{first}`"));
                let remedy = "pad the tensor, or copy one tile of the layout at a time";
                context.require(divides(whole) && divides(first), condition.remedy(remedy))?;
            }
            (size, start) = (analyzer.expand(&(whole / step)), analyzer.expand(&(first / step)));
        }
        let stride = times(&digit.stride(0, &sliced.shard), tensor.dtype.bytes() as i64);
        let dimension = Dimension { size, stride, start, extent: digit.extent.clone(), is_walked: false };
        dimensions.push((at, (!same(&digit.extent, 1)).then_some(*run), dimension));
    }
    Ok(dimensions)
}
