//! Splitting a layout along a tensor's dimensions, and cutting a region out of it.

use super::factors::exact_quotient;
use super::{Axis, Layout, LayoutError, LayoutIter};
use crate::arith::{Analyzer, simplify};
use crate::{Expr, Range};

impl Layout {
    /// Splits shards so that each dimension has its own: those from `separators[d]` up to `separators[d + 1]`.
    pub fn group(&self, shape: &[Expr]) -> Result<(Self, Vec<usize>), LayoutError> {
        let misfit = || {
            let extents: Vec<_> = self.shard.iter().map(|iter| &iter.extent).collect();
            LayoutError(format!("a layout with extents {extents:?} cannot be split into the shape {shape:?}"))
        };
        let (mut shard, mut separators) = (Vec::new(), vec![0]);
        let mut gathered = Expr::from(1);
        for iter in &self.shard {
            let mut left = iter.extent.clone();
            gathered = gathered * &left;
            while let Some(beyond) = shape.get(separators.len() - 1).and_then(|size| exact_quotient(&gathered, size)) {
                let taken = exact_quotient(&left, &beyond).ok_or_else(misfit)?;
                shard.push(LayoutIter::new(taken, simplify(&(&iter.stride * &beyond)), iter.axis));
                separators.push(shard.len());
                (left, gathered) = (beyond.clone(), beyond);
            }
            if !left.is_int(1) {
                shard.push(LayoutIter::new(left, &iter.stride, iter.axis));
            }
        }
        if separators.len() != shape.len() + 1 || separators.last() != Some(&shard.len()) {
            return Err(misfit());
        }
        Ok((Self { shard, ..self.clone() }, separators))
    }

    /// A swizzle over one plain run stands for the same swizzle over a tensor of any size. This gives it that size.
    pub fn fitted_to(&self, shape: &[Expr]) -> Self {
        if self.swizzle.is_none() || !self.is_one_run() {
            return self.clone();
        }
        Self { shard: vec![LayoutIter::new(Expr::product(shape), 1, Axis::Memory)], ..self.clone() }
    }

    /// The layout of a region of a tensor of `shape`. None where the region is no regular pattern of the layout.
    pub fn slice(&self, shape: &[Expr], region: &[Range]) -> Result<Option<Self>, LayoutError> {
        if shape.len() != region.len() {
            return Err(LayoutError(format!(
                "the shape has {} dimensions, but the region {}",
                shape.len(),
                region.len()
            )));
        }
        let (grouped, separators) = self.fitted_to(shape).canonicalize().group(shape)?;
        let mut sliced = Self { shard: Vec::new(), ..grouped.clone() };
        for (ends, range) in separators.windows(2).zip(region) {
            let digits = Self::of_shard(grouped.shard[ends[0]..ends[1]].to_vec()).canonicalize().shard;
            let start = digits_of(&range.min, &digits);
            for (digit, value) in digits.iter().zip(&start) {
                sliced.shift(digit.axis, &(value * &digit.stride));
            }
            let Some(run) = run_from(&digits, &start, simplify(&range.extent)) else { return Ok(None) };
            sliced.shard.extend(run);
        }
        Ok(Some(sliced))
    }
}

/// An index as a mixed-radix number. With several digits the first wraps too, as in TVM: proofs depend on that bound.
fn digits_of(index: &Expr, digits: &[LayoutIter]) -> Vec<Expr> {
    let value = |at: usize| {
        let above = index / Expr::product(digits[at + 1..].iter().map(|digit| &digit.extent));
        simplify(&if digits.len() == 1 { above } else { above % &digits[at].extent })
    };
    (0..digits.len()).map(value).collect()
}

/// The shards that visit `length` consecutive indices from `start`.
fn run_from(digits: &[LayoutIter], start: &[Expr], mut length: Expr) -> Option<Vec<LayoutIter>> {
    if let [only] = digits {
        return Some(vec![LayoutIter::new(length, &only.stride, only.axis)]);
    }
    let analyzer = Analyzer::default();
    for (at, digit) in digits.iter().enumerate().rev() {
        if let Some(rounds) = exact_quotient(&length, &digit.extent).filter(|_| start[at].is_int(0)) {
            length = rounds;
            continue;
        }
        let part = |extent: &Expr| LayoutIter::new(extent, &digit.stride, digit.axis);
        let whole = digits[at + 1..].iter().cloned();
        if analyzer.can_prove(&(&start[at] + &length).at_most(&digit.extent)) {
            return Some([part(&length)].into_iter().chain(whole).collect());
        }
        // A run that carries into the next digit is still regular if it carries exactly halfway.
        let half = exact_quotient(&length, &2.into())?;
        let carry = digits[..at].last().filter(|next| next.axis == digit.axis)?;
        let jump = LayoutIter::new(2, simplify(&(&carry.stride - (&digit.extent - &half) * &digit.stride)), digit.axis);
        let halfway = analyzer.can_prove_equal(&(&start[at] + &half), &digit.extent);
        return halfway.then(|| [jump, part(&half)].into_iter().chain(whole).collect());
    }
    length.is_int(1).then(|| digits.to_vec())
}
