//! Claims that may be true, false, or open until the kernel runs.

use tirx_ir::Expr;
use tirx_ir::arith::{Analyzer, simplify};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Proof {
    Holds,
    Open,
    Fails,
}

impl Proof {
    pub fn of(holds: bool) -> Self {
        if holds { Self::Holds } else { Self::Fails }
    }

    pub fn holds(self) -> bool {
        self == Self::Holds
    }

    pub fn within(value: &Expr, least: i64, most: i64) -> Self {
        let (bounds, least, most) = (Analyzer::default().bounds(&simplify(value)), least.into(), most.into());
        match () {
            () if least <= bounds.min && bounds.max <= most => Self::Holds,
            () if bounds.max < least || most < bounds.min => Self::Fails,
            () => Self::Open,
        }
    }

    pub fn multiple(value: &Expr, of: i64) -> Self {
        Self::multiple_given(&Analyzer::default(), value, of)
    }

    pub fn multiple_given(analyzer: &Analyzer, value: &Expr, of: i64) -> Self {
        if analyzer.can_prove_divisible(value, of) {
            return Self::Holds;
        }
        // What varies moves in steps of a power of two; a constant part between two steps can never be made up for.
        let value = analyzer.expand(value);
        let constant = i64::try_from(analyzer.sum(&value).constant).unwrap_or(0);
        let step = 2_i64.saturating_pow(constant.trailing_zeros() + 1);
        let is_off = of % step == 0 && analyzer.can_prove_divisible(&(value - constant), step);
        if is_off { Self::Fails } else { Self::Open }
    }
}

pub(super) fn same(a: &Expr, b: impl Into<Expr>) -> bool {
    Analyzer::default().can_prove_equal(a, &b.into())
}

/// A product that moves to 64 bits where constants need them.
pub(super) fn times(a: &Expr, b: impl Into<Expr>) -> Expr {
    let b = b.into();
    a.as_int().zip(b.as_int()).map_or_else(|| simplify(&(a * &b)), |(a, b)| a.saturating_mul(b).into())
}
