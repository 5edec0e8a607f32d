//! What the hardware asks of a descriptor.

use super::Mode;
use super::keywords::Keywords;
use super::plan::{Dimension, Plan};
use super::proof::{Proof, same, times};
use crate::dispatch::Condition;
use crate::dispatch::conditions::Checked;
use crate::dispatch::context::DispatchContext;
use tirx_ir::Expr;

pub(super) const MOST_IN_BOX: i64 = 256;
pub(super) const MOST_IN_DIMENSION: i64 = 1 << 32;

pub(super) struct Limit {
    proof: Proof,
    pub condition: Condition,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Firm,
    /// Where this is all that is wrong, `tma_auto` tries wider elements.
    Negotiable,
    /// The driver checks it at the launch, so it need not be proved.
    CheckedAtLaunch,
}

impl Limit {
    fn new(kind: Kind, proof: Proof, (name, needed): (&str, &str), found: impl ToString, remedy: &str) -> Self {
        let (found, remedy) = match proof {
            Proof::Open => (
                format!("{}, which is known only at run time", found.to_string()),
                "make it a constant, or answer for it with `dispatch=\"tma_explicit\"`",
            ),
            _ => (found.to_string(), remedy),
        };
        Self { proof, kind, condition: Condition::new(name, needed, found).remedy(remedy) }
    }

    /// The same limit on several values, as the one that fares worst.
    fn on_each(kind: Kind, about: (&str, &str), values: &[Expr], test: fn(&Expr) -> Proof, remedy: &str) -> Self {
        let worst = |proof| values.iter().find(|value| test(value) == proof).map(|value| (proof, value.to_string()));
        let all = || (Proof::Holds, format!("{:?}", values.iter().rev().collect::<Vec<_>>()));
        let (proof, found) = worst(Proof::Fails).or_else(|| worst(Proof::Open)).unwrap_or_else(all);
        Self::new(kind, proof, about, found, remedy)
    }

    pub fn is_met(&self, mode: Mode) -> bool {
        match self.proof {
            Proof::Open => mode == Mode::Explicit || self.kind == Kind::CheckedAtLaunch,
            proof => proof.holds(),
        }
    }
}

/// The limits on the innermost side of a box.
pub(super) fn row_limits(plan: &Plan, row: &Dimension) -> Vec<Limit> {
    let bytes = times(&row.box_size(), plan.element_bytes());
    let found = format!("{bytes} bytes");
    let whole = ("row size", "a row of the box that is a multiple of 16 bytes");
    let remedy = "round the innermost extent up to a multiple of 16 bytes";
    let whole = Limit::new(Kind::Negotiable, Proof::multiple(&bytes, 16), whole, &found, remedy);
    let swizzled = plan.swizzle_bytes().map(|most| {
        let needed = format!("a row of the box within the swizzle's {most} bytes");
        let remedy = "take the layout from `mma_shared_layout`, and use `tma_auto` or copy narrower strips";
        Limit::new(Kind::Firm, Proof::within(&bytes, i64::MIN, most), ("swizzled row", &needed), &found, remedy)
    });
    [whole].into_iter().chain(swizzled).collect()
}

pub(super) fn limits(plan: &Plan, keywords: &Keywords) -> Vec<Limit> {
    use Kind::*;
    let (map, row) = (plan.descriptor(keywords), &plan.dimensions[0]);
    let (rank, is_dense) = (map.dims.len(), Proof::of(same(&row.stride, plan.element_bytes())));
    let mut limits = vec![
        Limit::new(
            Firm,
            is_dense,
            ("dense rows", "the box's innermost elements to be adjacent in global memory"),
            format!("{} bytes from one {} to the next", row.stride, plan.element),
            "give both tensors the same innermost dimension: TMA cannot transpose",
        ),
        Limit::new(Negotiable, Proof::of(rank <= 5), ("rank", "at most 5 dimensions"), rank, "merge some in a view"),
        Limit::new(
            Firm,
            Proof::multiple(&plan.base, 16),
            ("global alignment", "the global tensor to start at a multiple of 16 bytes"),
            format!("byte {}", plan.base),
            "move the view's offset into the region's indices",
        ),
        Limit::on_each(
            CheckedAtLaunch,
            ("dimensions", "global dimensions from 1 to 2^32"),
            &map.dims,
            |size| Proof::within(size, 1, MOST_IN_DIMENSION),
            "split the dimension in a view",
        ),
        Limit::on_each(
            Negotiable,
            ("stride alignment", "global strides that are multiples of 16 bytes"),
            &map.strides,
            |stride| Proof::multiple(stride, 16),
            "pad the rows of the global tensor to a multiple of 16 bytes",
        ),
        Limit::on_each(
            Firm,
            ("stride range", "global strides from 0 to below 2^40 bytes"),
            &map.strides,
            |stride| Proof::within(stride, 0, (1 << 40) - 1),
            "lay the global tensor out with rising addresses",
        ),
        Limit::on_each(
            Negotiable,
            ("box size", "each side of the box from 1 to 256"),
            &map.box_dims,
            |side| Proof::within(side, 1, MOST_IN_BOX),
            "copy the region in parts, or split the long dimension in a view",
        ),
    ];
    limits.extend(row_limits(plan, row));
    if keywords.fills_nan {
        let has_nan = Proof::of(plan.element.is_float() && plan.element.bits() > 8);
        let about = ("oob", "floats of 16 bits or more, to fill with NaN");
        limits.push(Limit::new(Firm, has_nan, about, plan.element, "remove `oob`, to fill with zeros"));
    }
    limits
}

pub(super) fn require_all(context: &mut DispatchContext, plan: &Plan, keywords: &Keywords, mode: Mode) -> Checked {
    limits(plan, keywords).into_iter().try_for_each(|limit| context.require(limit.is_met(mode), limit.condition))
}
