//! Exact division of extents and strides, which are products of numbers and run-time sizes.

use crate::arith::{Analyzer, simplify};
use crate::{BinaryOp, Expr, ExprKind};

/// `dividend / divisor`, where that can be shown to leave no remainder.
pub fn exact_quotient(dividend: &Expr, divisor: &Expr) -> Option<Expr> {
    let (mut above, mut below) = (Vec::new(), Vec::new());
    let (scale, mut number) = (factors(dividend, &mut above)?, factors(divisor, &mut below)?);
    if scale == 0 && number != 0 {
        return Some(0.into());
    }
    for factor in below {
        above.remove(above.iter().position(|other| *other == factor)?);
    }
    let mut rest = Expr::product(&above);
    match scale.checked_rem(number)? {
        0 => (rest, number) = (rest * (scale / number), 1),
        _ => rest = rest * scale,
    }
    (number == 1 || Analyzer::default().can_prove_divisible(&rest, number)).then(|| simplify(&(rest / number)))
}

/// Collects the factors that are not numbers, and returns the product of those that are.
fn factors(expr: &Expr, symbols: &mut Vec<Expr>) -> Option<i64> {
    match expr.kind() {
        ExprKind::Int(_) => expr.as_int(),
        ExprKind::Binary(BinaryOp::Mul, left, right) => factors(left, symbols)?.checked_mul(factors(right, symbols)?),
        _ => {
            symbols.push(expr.clone());
            Some(1)
        }
    }
}

pub(super) fn same_value(a: &Expr, b: &Expr) -> bool {
    match (a.as_int(), b.as_int()) {
        (Some(a), Some(b)) => a == b,
        _ => exact_quotient(a, b).is_some_and(|ratio| ratio.is_int(1)) || Analyzer::default().can_prove_equal(a, b),
    }
}
