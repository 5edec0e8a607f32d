//! Judging one tensor against what it should hold.

use std::fmt;
use tirx_ir::{Array, Module, Number, ScalarType, visit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reference {
    /// The first stage, run on the simulator with the same inputs.
    Source,
    /// An array that the user gave.
    Expected,
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Source => "the source on the simulator",
            Self::Expected => "the expected values",
        })
    }
}

/// An element is right where `|actual - expected| <= absolute + relative * |expected|`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
}

impl Tolerance {
    const EXACT: Self = Self { relative: 0.0, absolute: 0.0 };

    /// Room for a few roundings to the type and, in the wide types, for a long sum taken in another order.
    fn of(dtype: ScalarType) -> Self {
        let (relative, absolute) = match dtype {
            ScalarType::F64 => (1e-9, 1e-10),
            ScalarType::F32 => (1e-4, 1e-5),
            ScalarType::F16 => (1e-2, 1e-3),
            ScalarType::BF16 => (3e-2, 1e-2),
            ScalarType::F8E4M3 => (0.125, 2e-2),
            ScalarType::F8E5M2 => (0.25, 2e-2),
            _ => return Self::EXACT,
        };
        Self { relative, absolute }
    }

    /// That of the narrowest float type that the kernel holds or computes in.
    pub(crate) fn of_kernel(module: &Module) -> Self {
        let mut tolerance = Self::EXACT;
        let mut admit = |dtype: tirx_ir::DType| tolerance = tolerance.or_looser(dtype.scalar);
        module.entry().buffer_map.iter().for_each(|(_, tensor)| admit(tensor.dtype));
        module.statements().flat_map(|stmt| stmt.kind().defined_tensors()).for_each(|tensor| admit(tensor.dtype));
        visit::walk_exprs(&module.entry().body, &mut |expr| admit(expr.dtype()));
        tolerance
    }

    fn or_looser(self, dtype: ScalarType) -> Self {
        let other = Self::of(dtype);
        if other.relative > self.relative { other } else { self }
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    pub tensor: String,
    pub reference: Reference,
    pub tolerance: Tolerance,
    pub elements: usize,
    pub wrong: usize,
    /// Elements that are NaN on both sides. They count as right.
    pub both_nan: usize,
    /// Absolute. Infinite where a NaN or an infinity is on one side only.
    pub largest_error: f64,
    pub first_wrong: Option<Mismatch>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mismatch {
    pub index: Vec<usize>,
    pub actual: Number,
    pub expected: Number,
}

impl Comparison {
    pub fn passed(&self) -> bool {
        self.wrong == 0
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tensor, reference, elements, wrong, largest_error, .. } = self;
        match &self.first_wrong {
            None => write!(f, "{tensor}: all {elements} elements match {reference}")?,
            Some(_) => write!(f, "{tensor}: {wrong} of {elements} elements differ from {reference}")?,
        }
        if *largest_error == 0.0 {
            write!(f, " exactly")?;
        } else {
            write!(f, "; largest error {largest_error:.2e}")?;
        }
        if let Some(Mismatch { index, actual, expected }) = &self.first_wrong {
            write!(f, "; first {tensor}{index:?} is {actual}, expected {expected}")?;
        }
        if self.both_nan > 0 { write!(f, "; {} are NaN on both sides", self.both_nan) } else { Ok(()) }
    }
}

/// The arrays have one shape, and any types. An integer tensor must match exactly.
pub(crate) fn compare(
    tensor: &str,
    reference: Reference,
    actual: &Array,
    wanted: &Array,
    kernel: Tolerance,
) -> Comparison {
    let tolerance =
        if actual.dtype.is_float() { kernel.or_looser(actual.dtype).or_looser(wanted.dtype) } else { Tolerance::EXACT };
    let (mut wrong, mut both_nan, mut largest_error, mut first_wrong) = (0, 0, 0.0_f64, None);
    for at in 0..actual.len() {
        let (found, expected) = (actual.get(at), wanted.get(at));
        // A reference computed in a wider type is finite where the tensor's own type overflows.
        let overflowed =
            actual.dtype.is_float() && found.as_f64().is_infinite() && actual.dtype.convert(expected) == found;
        let error = if overflowed { 0.0 } else { distance(found, expected) };
        both_nan += usize::from(found.as_f64().is_nan() && error == 0.0);
        largest_error = largest_error.max(error);
        if error.is_infinite() || error > tolerance.absolute + tolerance.relative * expected.as_f64().abs() {
            wrong += 1;
            first_wrong.get_or_insert_with(|| Mismatch {
                index: unflatten(at, &actual.shape),
                actual: found,
                expected,
            });
        }
    }
    let (tensor, elements) = (tensor.to_owned(), actual.len());
    Comparison { tensor, reference, tolerance, elements, wrong, both_nan, largest_error, first_wrong }
}

fn distance(a: Number, b: Number) -> f64 {
    if let (Number::Int(a), Number::Int(b)) = (a, b) {
        return a.abs_diff(b) as f64;
    }
    match (a.as_f64(), b.as_f64()) {
        (a, b) if a == b || (a.is_nan() && b.is_nan()) => 0.0,
        (a, b) if a.is_nan() || b.is_nan() => f64::INFINITY,
        (a, b) => (a - b).abs(),
    }
}

fn unflatten(mut flat: usize, shape: &[usize]) -> Vec<usize> {
    let mut index = vec![0; shape.len()];
    for (part, extent) in index.iter_mut().zip(shape).rev() {
        (*part, flat) = (flat % extent, flat / extent);
    }
    index
}

#[cfg(test)]
mod tests {
    use super::*;
    use ScalarType::*;

    fn check(dtype: ScalarType, actual: [f64; 4], wanted: [f64; 4]) -> String {
        let array = |dtype, values: [f64; 4]| Array::from_fn(dtype, vec![2, 2], |at| Number::Float(values[at]));
        compare("B", Reference::Expected, &array(dtype, actual), &array(F64, wanted), Tolerance::EXACT).to_string()
    }

    #[test]
    fn the_tolerance_follows_the_type() {
        let (actual, wanted) = ([1.0, 2.0, 3.0, 4.0], [1.0, 2.0, 3.005, 4.0]);
        assert_eq!(check(F16, actual, wanted), "B: all 4 elements match the expected values; largest error 5.00e-3");
        assert!(check(F32, actual, wanted).ends_with("first B[1, 0] is 3.0, expected 3.005"));
        assert!(check(I32, actual, [1.0, 2.0, 3.0, 4.000_000_000_01]).starts_with("B: 1 of 4 elements differ"));
    }

    #[test]
    fn nan_and_infinity_match_only_themselves() {
        let odd = [f64::NAN, f64::INFINITY, 1.0, 1.0];
        assert_eq!(
            check(F32, odd, odd),
            "B: all 4 elements match the expected values exactly; 1 are NaN on both sides"
        );
        assert!(check(F32, odd, [1.0; 4]).starts_with("B: 2 of 4 elements differ"));
        assert!(
            check(F32, [1.0; 4], odd).contains("2 of 4 elements differ from the expected values; largest error inf")
        );
        assert!(check(F16, [1e6; 4], [1e6; 4]).starts_with("B: all 4"));
    }

    #[test]
    fn wide_integers_are_compared_exactly() {
        assert_eq!(distance(Number::Int(1 << 62), Number::Int((1 << 62) + 1)), 1.0);
    }
}
