//! Other descriptors for the same bytes: fewer dimensions, or wider elements.

use super::Mode;
use super::keywords::Keywords;
use super::limits::{Kind, MOST_IN_BOX, MOST_IN_DIMENSION, limits, row_limits};
use super::plan::{Dimension, Plan};
use super::proof::{Proof, same, times};
use crate::dispatch::conditions::Checked;
use tirx_ir::arith::simplify;
use tirx_ir::{Expr, ScalarType};

/// The simplest form of a plan that is within the limits; else the first limit that no widening overcame.
pub(super) fn legalised(mut plan: Plan, keywords: &Keywords) -> Checked<Plan> {
    loop {
        while let Some(simpler) = without_a_unit(&plan).or_else(|| with_a_merge(&plan, keywords)) {
            plan = simpler;
        }
        let mut broken = limits(&plan, keywords);
        broken.retain(|limit| !limit.is_met(Mode::Auto));
        broken.sort_by_key(|limit| limit.kind == Kind::Negotiable);
        let Some(worst) = broken.into_iter().next() else { return Ok(plan) };
        plan = widened(&plan, keywords).filter(|_| worst.kind == Kind::Negotiable).ok_or(worst.condition)?;
    }
}

fn can_be_row(plan: &Plan, dimension: &Dimension) -> bool {
    row_limits(plan, dimension).iter().all(|limit| limit.is_met(Mode::Auto))
}

fn without_a_unit(plan: &Plan) -> Option<Plan> {
    let [row, next, ..] = plan.dimensions.as_slice() else { return None };
    let can_go = |at: usize| at > 0 || (same(&row.stride, &next.stride) && can_be_row(plan, next));
    let is_unit = |each: &Dimension| !each.is_walked && same(&each.size, 1) && same(&each.extent, 1);
    let at = (0..plan.dimensions.len()).find(|&at| is_unit(&plan.dimensions[at]) && can_go(at))?;
    let mut plan = plan.clone();
    plan.dimensions.remove(at);
    Some(plan)
}

fn is_covered(dimension: &Dimension) -> bool {
    same(&dimension.extent, &dimension.size) && same(&dimension.start, 0)
}

/// Two neighbours as one, where the box covers the inner and the outer continues it. The box may be too long.
fn joined(plan: &Plan, at: usize) -> Option<Dimension> {
    let (inner, outer) = (&plan.dimensions[at], &plan.dimensions[at + 1]);
    let [size, start, extent] = [&outer.size, &outer.start, &outer.extent].map(|value| times(value, &inner.size));
    let joined = Dimension { size, start, extent, ..inner.clone() };
    let is_whole = !inner.is_walked && !outer.is_walked && is_covered(inner);
    let continues = same(&outer.stride, times(&inner.size, &inner.stride));
    let fits = Proof::within(&joined.size, 1, MOST_IN_DIMENSION).holds() && (at > 0 || can_be_row(plan, &joined));
    (is_whole && continues && fits).then_some(joined)
}

fn with_a_merge(plan: &Plan, keywords: &Keywords) -> Option<Plan> {
    let fits_box = |joined: &Dimension| Proof::within(&joined.extent, 1, MOST_IN_BOX);
    (0..plan.dimensions.len() - 1).find_map(|at| {
        let merged = joined(plan, at)?;
        match fits_box(&merged) {
            Proof::Holds => {
                let mut plan = plan.clone();
                plan.dimensions.splice(at..at + 2, [merged]);
                Some(plan)
            }
            // Widening once is worth it where it lets the two innermost of several dimensions become one.
            Proof::Fails if at == 0 && plan.dimensions.len() > 2 && is_covered(&plan.dimensions[1]) => {
                widened(plan, keywords).filter(|wider| joined(wider, 0).is_some_and(|row| fits_box(&row).holds()))
            }
            _ => None,
        }
    })
}

/// The same plan with pairs of elements as one unsigned integer. That needs a copy that moves bits unchanged.
fn widened(plan: &Plan, keywords: &Keywords) -> Option<Plan> {
    let bytes = plan.element_bytes();
    let element = ScalarType::all().find(|wider| wider.is_unsigned() && wider.bytes() as i64 == 2 * bytes)?;
    let (row, outer) = plan.dimensions.split_first()?;
    let half = |value: &Expr| Proof::multiple(value, 2).holds().then(|| simplify(&(value / 2)));
    let (size, start, extent) = (half(&row.size)?, half(&row.start)?, half(&row.extent)?);
    let moves_bits = keywords.reduce.is_none() && !keywords.rounds_to_tf32 && !keywords.fills_nan;
    let pairs_up =
        same(&row.stride, bytes) && outer.iter().all(|each| Proof::multiple(&each.stride, 2 * bytes).holds());
    (moves_bits && pairs_up && !row.is_walked).then(|| {
        let mut wider = Plan { element, ..plan.clone() };
        wider.dimensions[0] = Dimension { size, start, extent, stride: (2 * bytes).into(), is_walked: false };
        wider
    })
}
