//! `packed_add_sum` and `3input_maxmin`: Blackwell's reductions of one thread's row of `float32`.

use super::operands::{Reduction, assign, registers};
use crate::dispatch::Condition;
use crate::dispatch::conditions::{Checked, all_in_registers, scope_among};
use crate::dispatch::context::DispatchContext;
use crate::dispatch::headline::TVM_ENGINE;
use crate::dispatch::regions::{element_count, repeat};
use crate::dispatch::variant::{Refusal, Variant};
use tirx_ir::{Block, DType, ExecScope, Expr, LoopKind, TileCall, TileOp};

pub(super) const ADD_SUM: Variant = Variant {
    name: "packed_add_sum",
    ops: &[TileOp::Sum],
    priority: 20,
    summary: "One thread keeps eight partial sums, which Blackwell adds two at a time.",
    force_only: false,
    lower: |call, context| lower(call, 8, context),
};

pub(super) const MAX_MIN: Variant = Variant {
    name: "3input_maxmin",
    ops: &[TileOp::Max, TileOp::Min],
    priority: 20,
    summary: "One thread keeps four partial results, each of which Blackwell updates with two elements at a time.",
    force_only: false,
    lower: |call, context| lower(call, 4, context),
};

/// The elements that one round takes.
const ROUND: i64 = 8;

fn lower(call: &TileCall, partials: i64, context: &mut DispatchContext) -> Result<Block, Refusal> {
    let reduction = Reduction::of(call)?;
    let length = check(&reduction, context)?;
    context.chose("partial results", partials, None);
    context.chose("instructions", "scalar", Some(format!("Blackwell's packed and three-input ones need {TVM_ENGINE}")));

    let mut code = Block::new();
    let partial = registers("partial", DType::F32, partials, &mut code);
    let element = |at: Expr| Expr::load(&reduction.src.tensor, vec![&reduction.src.ranges[0].min + at]);
    let each = ROUND / partials;
    let taken = |round: &Expr, j: &Expr| {
        let first = round * ROUND + j * each;
        (1..each).fold(element(first.clone()), |value, next| reduction.combine(value, element(&first + next)))
    };
    let result = reduction.result(&0.into());
    code.extend(repeat(LoopKind::Unrolled, "j", partials, |j| vec![assign(&partial(j.clone()), taken(&0.into(), j))]));
    code.extend(reduction.accumulates.then(|| reduction.fold_into(&partial(0.into()), result.clone())));
    if length >= 2 * ROUND {
        code.extend(repeat(LoopKind::Serial, "step", length / ROUND - 1, |step| {
            let fold = |j: &Expr| vec![reduction.fold_into(&partial(j.clone()), taken(&(step + 1), j))];
            repeat(LoopKind::Unrolled, "j", partials, fold)
        }));
    }
    code.extend((length / ROUND * ROUND..length).map(|at| reduction.fold_into(&partial(0.into()), element(at.into()))));
    // Neighbours stay apart until the end, as the two halves of a packed register do.
    let mut values: Vec<_> = (0..partials).map(|j| partial(j.into())).collect();
    while values.len() > 2 {
        let pairs = |four: &[Expr]| [0, 1].map(|half| reduction.combine(four[half].clone(), four[half + 2].clone()));
        values = values.chunks(4).flat_map(pairs).collect();
    }
    code.push(assign(&result, reduction.combine(values[0].clone(), values[1].clone())));
    Ok(code)
}

/// Gives the length of the row.
fn check(reduction: &Reduction, context: &mut DispatchContext) -> Checked<i64> {
    let Reduction { dst, src, .. } = reduction;
    context
        .require(context.target.version >= 100, Condition::new("architecture", "sm_100 or later", context.target))?;
    scope_among(context, &[ExecScope::Thread])?;
    all_in_registers(context, &[dst, src])?;
    reduction.check_types(context)?;
    context.require(reduction.dtype() == DType::F32, Condition::new("element type", DType::F32, reduction.dtype()))?;
    let (results, rank, length) = (element_count(&dst.ranges), src.ranges.len(), element_count(&src.ranges));
    context.require(results.is_int(1), Condition::new("one result", "a destination of one element", results))?;
    context.require(rank == 1, Condition::new("one row", "a source with one dimension", rank))?;
    let long_enough = Condition::new("length", format!("a constant length of {ROUND} or more"), &length);
    context.require_some(length.as_int().filter(|&length| length >= ROUND), long_enough)
}
