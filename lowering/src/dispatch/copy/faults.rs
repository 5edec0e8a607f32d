//! Warnings for copies that TVM 0.27 accepts and gets wrong. We decide, and address memory, as it does.

use super::transfer::first_element;
use super::width::is_multiple;
use crate::dispatch::context::DispatchContext;
use tirx_ir::{Diagnostic, Expr, Tensor};

pub(super) fn wrong_result(context: &mut DispatchContext, fault: &str, remedy: &str) {
    context.warnings.push(Diagnostic::warning(format!("TVM's code for this copy is wrong: {fault}")).help(remedy));
}

/// For a part of an address that TVM leaves out when it chooses a width.
pub(super) fn check_alignment(what: &str, value: &Expr, width: i64, context: &mut DispatchContext) {
    if is_multiple(value, width) {
        return;
    }
    let remedy = format!("make it a multiple of {width}");
    let fault = format!("it moves {width} elements at once, and {what} is {value}");
    match value.as_int() {
        Some(_) => wrong_result(context, &format!("{fault}, so the access is misaligned"), &remedy),
        None => {
            let message = format!("TVM's code for this copy may be misaligned: {fault}");
            context.warnings.push(Diagnostic::warning(message).help(remedy));
        }
    }
}

/// For a tensor in global or shared memory that `vec_auto` addresses from its first element.
pub(super) fn check_base(tensor: &Tensor, width: i64, context: &mut DispatchContext) {
    let name = tensor.name();
    if !first_element(tensor).is_int(0) {
        let fault = format!("it adds the offset in the layout of `{name}` twice");
        wrong_result(context, &fault, "put the offset in `elem_offset` or in the region");
    }
    check_alignment(&format!("the `elem_offset` of `{name}`"), &tensor.elem_offset, width, context);
}
