//! `BF16ComputeLegalize` and `FP8ComputeLegalize`.

use super::{PassContext, PassResult, each_function};
use tirx_ir::intrinsics::Meaning;
use tirx_ir::rewrite::{Rewriter, rewrite_operands};
use tirx_ir::{DType, Expr, ExprKind, Module, ScalarType};

pub(super) fn bf16(module: &Module, context: &mut PassContext) -> PassResult {
    promote(module, if context.arch.version < 80 { &[ScalarType::BF16] } else { &[] })
}

pub(super) fn fp8(module: &Module, context: &mut PassContext) -> PassResult {
    promote(module, if context.arch.version < 89 { &[ScalarType::F8E4M3, ScalarType::F8E5M2] } else { &[] })
}

/// Does each operation on the `lacking` types in `float32`, and rounds its result back, so that no value changes.
/// Leaves loads, stores, casts and shuffles alone.
fn promote(module: &Module, lacking: &[ScalarType]) -> PassResult {
    if lacking.is_empty() {
        return Ok(module.functions().to_vec());
    }
    each_function(module, |function| Ok(function.with_body(Promote { lacking }.block(&function.body))))
}

struct Promote<'a> {
    lacking: &'a [ScalarType],
}

impl Rewriter for Promote<'_> {
    fn expr(&mut self, expr: &Expr) -> Expr {
        let expr = rewrite_operands(self, expr);
        let computes = matches!(expr.kind(), ExprKind::Binary(..))
            || expr
                .as_intrinsic()
                .is_some_and(|(each, _)| matches!(each.info().meaning, Meaning::Float(_) | Meaning::Abs));
        if !computes {
            return expr;
        }
        let promoted = expr.map_operands(&mut |operand| {
            if self.lacking.contains(&operand.dtype().scalar) { operand.cast(DType::F32) } else { operand.clone() }
        });
        promoted.cast(expr.dtype())
    }
}
