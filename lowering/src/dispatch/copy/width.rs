//! Choosing the widest vector that a copy allows, and recording what stopped the next wider one.

use super::operands::Operands;
use crate::dispatch::context::DispatchContext;
use tirx_ir::arith::Analyzer;
use tirx_ir::{BinaryOp, Expr, ExprKind, Region, Var};

const WIDEST_BITS: i64 = 128;

pub(crate) struct Width {
    pub elements: i64,
    pub limit: String,
}

/// `obstacle` is asked about each width above one element, widest first.
pub(crate) fn widest(copy: Operands, obstacle: impl Fn(i64) -> Result<(), String>) -> Width {
    if copy.src.tensor.dtype.is_vector() {
        return Width { elements: 1, limit: "each element is a vector already".into() };
    }
    let mut elements = WIDEST_BITS / copy.element_bits().max(8);
    let mut limit = format!("a thread moves at most {WIDEST_BITS} bits at once");
    while elements > 1 {
        let Err(reason) = obstacle(elements) else { break };
        (elements, limit) = (elements / 2, reason);
    }
    Width { elements, limit }
}

/// Like TVM, this knows nothing of the variables' ranges or definitions.
pub(crate) fn is_multiple(value: &Expr, width: i64) -> bool {
    width == 1 || Analyzer::default().can_prove_divisible(&as_tvm_sees(value), width)
}

/// TVM proves nothing about the factors of a bitwise result or a selection.
fn as_tvm_sees(value: &Expr) -> Expr {
    match value.kind() {
        ExprKind::Binary(BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor, ..) | ExprKind::Select(..) => {
            Var::new("unknown", value.dtype()).expr()
        }
        _ => value.map_operands(&mut as_tvm_sees),
    }
}

pub(crate) fn aligned_start(offset: &Expr, region: &Region, width: i64) -> Result<(), String> {
    let verdict = if offset.as_int().is_some() { "is not" } else { "is not known to be" };
    let name = region.tensor.name();
    ensure(is_multiple(offset, width), || {
        format!("the region starts at element {offset} of `{name}`, which {verdict} a multiple of {width}")
    })
}

pub(crate) fn aligned_stride(stride: i64, region: &Region, width: i64) -> Result<(), String> {
    ensure(stride % width == 0, || {
        format!("`{}` has a stride of {stride}, which is not a multiple of {width}", region.tensor.name())
    })
}

pub(crate) fn ensure(holds: bool, obstacle: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(obstacle()) }
}

/// `threads` comes with what limited it.
pub(crate) fn record(copy: Operands, width: &Width, threads: (i64, String), share: i64, context: &mut DispatchContext) {
    context.chose_width(width.elements, copy.src.tensor.dtype, &width.limit);
    context.chose("threads", threads.0, Some(threads.1));
    context.chose("elements a thread", share, None);
}
