//! `smem`: the team shares out a tile in shared memory.

use super::formula::Formula;
use crate::dispatch::Condition;
use crate::dispatch::conditions::{all_in_shared, layout_of, one_thread_axis, scope_within_cta, team_size, whole_team};
use crate::dispatch::context::DispatchContext;
use crate::dispatch::regions::{barrier, guarded, indices_at, repeat};
use crate::dispatch::variant::{Refusal, Variant};
use tirx_ir::{Block, DType, Expr, Layout, LoopKind, Range, Region, Stmt, TensorType, TileCall, Var};

pub(super) const VARIANT: Variant = Variant {
    name: "smem",
    ops: super::OPS,
    priority: 10,
    summary: "The threads take turns along a tile in shared memory, a vector each, then wait for one another.",
    force_only: false,
    lower,
};

const WIDEST_ACCESS_BYTES: i64 = 16;

fn lower(call: &TileCall, context: &mut DispatchContext) -> Result<Block, Refusal> {
    scope_within_cta(context)?;
    all_in_shared(context, &call.regions().collect::<Vec<_>>())?;
    whole_team(context)?;
    let formula = Formula::of(call, context)?;
    for region in formula.regions() {
        layout_of(context, region)?;
    }
    formula.check_keyword_types(context)?;
    let shape = formula.check_shapes(context)?;
    one_thread_axis(context).map_err(Refusal::Declined)?;
    formula.check_types(context).map_err(Refusal::Declined)?;
    let total = shape.iter().try_fold(1_i32, |total, &extent| total.checked_mul(extent.try_into().ok()?));
    let too_large = || Condition::new("size", "a tile that fits in shared memory", format!("{shape:?}"));
    let total = i64::from(total.ok_or_else(|| Refusal::Declined(too_large()))?);

    let threads = team_size(context)?;
    let width = vector_width(&formula, total, threads, context);
    let rounds = (total + threads * width - 1) / (threads * width);
    context.chose("threads", threads.min(total), None);
    context.chose("elements per thread", rounds * width, None);
    let kind = if is_aligned(&formula, width, context) { LoopKind::Vectorized } else { LoopKind::Unrolled };
    let thread = context.thread_in_scope();
    let mut code = repeat(LoopKind::Serial, "step", rounds, |step| {
        let vector = step * threads + thread;
        let inside = if total % threads == 0 { Expr::bool(true) } else { vector.below(total) };
        guarded(inside, repeat(kind, "v", width, |v| vec![assign(&formula, &position(formula.dst, &vector, width, v))]))
    });
    code.extend(barrier(context.scope_kind));
    Ok(code)
}

/// The most elements that divide each thread's share and every operand's rows. Alignment plays no part, as in TVM.
fn vector_width(formula: &Formula, total: i64, threads: i64, context: &mut DispatchContext) -> i64 {
    let regions = formula.regions();
    let types = regions.iter().map(|region| region.tensor.dtype);
    let widest = types.max_by_key(|dtype| dtype.scalar.bytes()).unwrap_or(formula.dst.tensor.dtype);
    let bytes = widest.scalar.bytes().max(1) as i64;
    let mut limits = vec![match total % threads {
        0 => (total / threads, format!("each thread has {} elements", total / threads)),
        _ => (1, format!("{threads} threads do not divide {total} elements")),
    }];
    limits.extend(regions.iter().map(|region| {
        let row = region.ranges.last().and_then(|range| range.extent.as_int()).unwrap_or(1);
        (row, format!("the region of `{}` has rows of {row}", region.tensor.name()))
    }));
    if formula.goes_in_pairs(context) {
        limits.push((2, "TVM works on these types in pairs".into()));
    }
    let (mut width, mut limited_by) = (WIDEST_ACCESS_BYTES / bytes, "128 bits is the widest access".to_owned());
    for (count, why) in limits {
        if count % width != 0 {
            (width, limited_by) = (1 << count.trailing_zeros(), why);
        }
    }
    context.chose_width(width, widest, limited_by);
    width
}

/// Whether every vector starts at a multiple of its width. A swizzle moves whole chunks, so it plays no part.
fn is_aligned(formula: &Formula, width: i64, context: &mut DispatchContext) -> bool {
    let analyzer = context.analyzer();
    let any_index = |range: &Range| if range.extent.is_int(1) { 0.into() } else { Var::new("i", DType::I32).expr() };
    let mut start: Vec<Expr> = formula.dst.ranges.iter().map(any_index).collect();
    if let Some(column) = start.last_mut() {
        *column = &*column * width;
    }
    let misaligned = formula.regions().into_iter().find(|region| {
        let layout = region.tensor.layout.as_ref().map(|layout| layout.fitted_to(&region.tensor.shape));
        let layout = layout.map(|layout| Layout { swizzle: None, ..layout });
        let offset = TensorType { layout, ..region.tensor.ty().clone() }.offset_of(&indices(region, &start));
        width > 1 && !analyzer.can_prove_divisible(&analyzer.simplify(&offset), width)
    });
    if let Some(region) = misaligned {
        let why = format!("vectors of `{}` may not start at a multiple of {width}", region.tensor.name());
        context.vector_bits = context.vector_bits.map(|bits| bits / width);
        context.chose("accesses", "element by element", Some(why));
    }
    misaligned.is_none()
}

/// Where element `v` of the tile's `vector`th vector lies, counted from the start of the region.
fn position(dst: &Region, vector: &Expr, width: i64, v: &Expr) -> Vec<Expr> {
    let mut vectors: Vec<_> = dst.ranges.iter().map(|range| Range::new(0, &range.extent)).collect();
    let Some(row) = vectors.last_mut() else { return Vec::new() };
    row.extent = &row.extent / width;
    let mut position = indices_at(vector, &vectors);
    if let Some(column) = position.last_mut() {
        *column = &*column * width + v;
    }
    position
}

/// The element of a region that broadcasts to a position of the destination.
fn indices(region: &Region, position: &[Expr]) -> Vec<Expr> {
    let matching = region.ranges.iter().zip(&position[position.len() - region.ranges.len()..]);
    matching.map(|(range, at)| if range.extent.is_int(1) { range.min.clone() } else { &range.min + at }).collect()
}

fn assign(formula: &Formula, position: &[Expr]) -> Stmt {
    let value = formula.value(|region| Expr::load(&region.tensor, indices(region, position)));
    Stmt::store(&formula.dst.tensor, indices(formula.dst, position), value)
}
