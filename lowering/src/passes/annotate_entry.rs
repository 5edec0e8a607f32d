//! `AnnotateEntryFunc`.

use super::{PassContext, PassResult};
use tirx_ir::{AttrValue, Module};

/// Marks the first function as the entry. Leaves a private one, and every body, alone.
pub(super) fn run(module: &Module, _: &mut PassContext) -> PassResult {
    let mut functions = module.functions().to_vec();
    if !functions[0].is_private {
        functions[0].attrs.insert("tirx.is_entry_func".into(), AttrValue::Bool(true));
    }
    Ok(functions)
}
