//! Cuts several shapes of one region at each other's edges.

use super::proof::times;
use tirx_ir::Expr;
use tirx_ir::layout::exact_quotient;

/// A digit of the region's flat index that lies within one part of every shape.
pub(super) struct Digit<const N: usize> {
    pub extent: Expr,
    /// For each shape: which of its parts, and how far along that part one step of this digit moves.
    pub within: [(usize, Expr); N],
}

/// The coarsest digits, outermost first; a part of extent 1 gets a digit too. None where the edges do not nest, or the
/// shapes differ in size.
pub(super) fn refine<const N: usize>(shapes: [&[Expr]; N]) -> Option<Vec<Digit<N>>> {
    // For each shape, the part being cut and what is left of it. A finished shape lends its last part to unit digits.
    let mut cursors = shapes.map(|shape| (0, shape.first().cloned()));
    let mut digits = Vec::new();
    while cursors.iter().any(|(_, left)| left.is_some()) {
        let lefts = cursors.clone().map(|(_, left)| left.unwrap_or_else(|| 1.into()));
        let extent = lefts.iter().find(|each| lefts.iter().all(|left| exact_quotient(left, each).is_some()))?.clone();
        if extent.is_int(1) && !cursors.iter().any(|(_, left)| left.as_ref().is_some_and(|left| left.is_int(1))) {
            return None;
        }
        let mut within = cursors.clone().map(|(part, _)| (part, Expr::from(1)));
        for (((part, left), shape), (at, step)) in cursors.iter_mut().zip(shapes).zip(&mut within) {
            *at = (*part).min(shape.len().checked_sub(1)?);
            let Some(rest) = left else { continue };
            *step = exact_quotient(rest, &extent)?;
            *rest = step.clone();
            if step.is_int(1) {
                *part += 1;
                *left = shape.get(*part).cloned();
            }
        }
        digits.push(Digit { extent, within });
    }
    Some(digits)
}

impl<const N: usize> Digit<N> {
    /// Its stride in a shape whose parts have these strides.
    pub fn stride(&self, shape: usize, shard: &[tirx_ir::LayoutIter]) -> Expr {
        let (part, step) = &self.within[shape];
        times(&shard[*part].stride, step)
    }
}
