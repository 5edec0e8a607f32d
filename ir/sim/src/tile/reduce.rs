//! `sum`, `max` and `min`. Floats are folded in double precision and rounded once, so no order is favoured.

use super::Team;
use super::operand::Placed;
use crate::program::{Reduction, WARP};
use crate::{Error, FaultKind, alu};

/// The row-major positions in a box that lie along some of its dimensions.
fn positions(extents: &[usize], along: impl Fn(usize) -> bool) -> Vec<usize> {
    (0..extents.len()).filter(|&dim| along(dim)).fold(vec![0], |outer, dim| {
        let stride: usize = extents[dim + 1..].iter().product();
        outer.iter().flat_map(|start| (0..extents[dim]).map(move |index| start + index * stride)).collect()
    })
}

/// For a target that keeps an element for each thread that shares a folded dimension, where the source's elements
/// start for each of the target's.
fn partial_starts(target: &Placed, source: &Placed, folded: &[bool]) -> Option<Vec<usize>> {
    let mut kept = target.squeezed();
    let mut starts = vec![0];
    for (dim, &extent) in source.extents.iter().enumerate().filter(|(_, extent)| **extent != 1) {
        let along = positions(&source.extents, |other| other == dim);
        let (count, step) = match folded[dim] {
            true if along.iter().all(|&at| source.places[at].thread == source.places[0].thread) => continue,
            true => (kept.next()?, 0),
            false => (kept.next().filter(|&count| count == extent)?, along[1]),
        };
        starts = starts.iter().flat_map(|start| (0..count).map(move |index| start + index * step)).collect();
    }
    kept.next().is_none().then_some(starts)
}

impl<'a> Team<'a, '_> {
    /// Gives the number of elements folded.
    pub fn reduce(&mut self, target: &Placed, reduction: &'a Reduction) -> Result<usize, Error> {
        let source = self.place(&reduction.source, "reads")?;
        if source.places.is_empty() {
            return Err(self.fault(FaultKind::InvalidOperand, &format!("reduces an empty region of `{}`", source.name)));
        }
        let folded = positions(&source.extents, |dim| reduction.folded[dim]);
        let mut starts = positions(&source.extents, |dim| !reduction.folded[dim]);
        let is_partial = starts.len() != target.places.len();
        if is_partial {
            let partial = partial_starts(target, &source, &reduction.folded).filter(|_| target.is_spread());
            starts = partial.ok_or_else(|| self.mismatch(target, &source))?;
        }
        let tasks = self.tasks(target);
        let mut values = Vec::with_capacity(tasks.len());
        for task in &tasks {
            let mut total = None;
            if reduction.accumulates {
                total = Some(target.ty.decode(self.read(target, task.element, task.rank)?));
            }
            for element in folded.iter().map(|at| starts[task.element] + at) {
                let owner = source.owner(element, task.rank);
                if !is_partial || owner == task.rank || reduction.across_lanes && owner / WARP == task.rank / WARP {
                    let value = source.ty.decode(self.read(&source, element, task.rank)?);
                    total = Some(total.map_or(value, |total| alu::combine(reduction.op, total, value)));
                }
            }
            values.push(alu::encode(target.ty, total.ok_or_else(|| self.mismatch(target, &source))?));
        }
        self.write(target, &tasks, &values);
        Ok(source.places.len().max(tasks.len() * folded.len()) * 4)
    }
}
