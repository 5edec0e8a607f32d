//! `BindTarget`.

use super::{PassContext, PassResult, each_function};
use tirx_ir::{AttrValue, Attrs, Diagnostic, Module};

pub(super) const TARGET: &str = "target";
pub(super) const GLOBAL_SYMBOL: &str = "global_symbol";
pub(super) const HOST: &str = "host";

/// Sets each function's `target` to the architecture being lowered for, and names a public entry's symbol. Leaves
/// bodies, and the other fields of a target that is already there, alone.
pub(super) fn run(module: &Module, context: &mut PassContext) -> PassResult {
    let mut functions = each_function(module, |function| {
        let mut target = match function.attrs.get(TARGET) {
            Some(AttrValue::Target(target)) => target.clone(),
            _ => Attrs::from([(HOST.into(), AttrValue::Dict(Attrs::from([("kind".into(), "llvm".into())])))]),
        };
        match target.entry("kind".into()).or_insert("cuda".into()).as_str() {
            Some("cuda") | None => {}
            Some(kind) => {
                let message = format!("`{}` asks for the target `{kind}`, and only `cuda` is lowered", function.name);
                let error = Diagnostic::error(message).help("remove `target` from its `T.func_attr`");
                return Err(Diagnostic { span: function.span, ..error });
            }
        }
        target.insert("arch".into(), AttrValue::Str(context.arch.to_string()));
        let mut function = function.clone();
        function.attrs.insert(TARGET.into(), AttrValue::Target(target));
        Ok(function)
    })?;
    let entry = &mut functions[0];
    if !entry.is_private {
        entry.attrs.entry(GLOBAL_SYMBOL.into()).or_insert_with(|| entry.name.as_str().into());
    }
    Ok(functions)
}
