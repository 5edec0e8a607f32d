//! Values for symbolic sizes and scalar parameters.

use super::{evaluate_with, tensor_parameters};
use crate::{Error, Request};
use std::collections::BTreeMap;
use tirx_ir::{Array, Expr, ExprKind, Function, Number, Parameter, ScalarType, Tensor, Var};

type Values = BTreeMap<String, Number>;

/// Takes each from the first that has it: `given`, the shapes of arrays, `suggested`, a compact tensor's strides.
pub(super) fn resolve(
    kernel: &Function,
    given: &BTreeMap<String, String>,
    suggested: &BTreeMap<String, String>,
    request: &Request,
) -> Result<Values, Error> {
    let scalar = |parameter| if let Parameter::Scalar(var) = parameter { Some(var) } else { None };
    let vars: Vec<Var> =
        kernel.symbolic_sizes().into_iter().chain(kernel.parameters().into_iter().filter_map(scalar)).collect();
    if let Some(handle) = vars.iter().find(|var| var.dtype().scalar == ScalarType::Handle) {
        let error = tirx_ir::Diagnostic::error(format!("nothing says how much memory `{}` points at", handle.name()));
        let error = error.help("match it to a tensor with `T.match_buffer`, or declare it as a `T.Buffer`");
        return Err(Error::refused(kernel.span.into_iter().fold(error, tirx_ir::Diagnostic::at)));
    }
    let tensors = tensor_parameters(kernel);
    let mut values = Values::new();
    take(&vars, given, &mut values)?;
    let arrays = |tensor: &Tensor| request.inputs.get(tensor.name()).or(request.expected.get(tensor.name()));
    while let Some((name, value)) = tensors.iter().find_map(|tensor| infer(tensor, arrays(tensor)?, &values)) {
        values.insert(name, value);
    }
    take(&vars, suggested, &mut values)?;
    tensors.iter().for_each(|tensor| assume_compact(tensor, &mut values));

    let missing: Vec<_> = vars.iter().map(Var::name).filter(|name| !values.contains_key(*name)).collect();
    if missing.is_empty() {
        return Ok(values);
    }
    let flags: Vec<_> = missing.iter().map(|name| format!("--set {name}=VALUE")).collect();
    let message = format!("running `{}` needs a value for {}", kernel.name, missing.join(", "));
    Err(Error::usage(
        message,
        format!("pass `{}`; a size can also come from the shape of an `--input`", flags.join(" ")),
    ))
}

fn take(vars: &[Var], texts: &BTreeMap<String, String>, values: &mut Values) -> Result<(), Error> {
    for var in vars {
        if let Some(text) = texts.get(var.name()).filter(|_| !values.contains_key(var.name())) {
            values.insert(var.name().to_owned(), parse_setting(var, text)?);
        }
    }
    Ok(())
}

/// Reads what the user typed as a value of the variable's type.
pub fn parse_setting(var: &Var, text: &str) -> Result<Number, Error> {
    let dtype = var.dtype().scalar;
    let range = dtype.integer_range();
    let wanted = range.map_or("a number such as 2.5".into(), |(min, max)| format!("an integer from {min} to {max}"));
    let name = var.name();
    dtype.parse(text).ok_or_else(|| {
        Error::usage(format!("`--set {name}={text}`: `{name}` has type {dtype}"), format!("give it {wanted}"))
    })
}

/// A variable that is the only unknown in an extent, and the least value at which that extent is the array's.
fn infer(tensor: &Tensor, array: &Array, values: &Values) -> Option<(String, Number)> {
    tensor.shape.iter().zip(&array.shape).find_map(|(extent, &wanted)| {
        let [var] = &unknowns(extent, values)[..] else { return None };
        let at = |value: i64| evaluate_with(&extent.substitute(var, &value.into()), values);
        // Exact for a bare name. Otherwise the extent must be linear, or two sizes could give one shape.
        let (base, slope) = (at(0)?, at(1)? - at(0)?);
        let value = (wanted as i64 - base).checked_div(slope)?;
        let is_linear = at(value.checked_add(1)?)? != at(value)? && at(value - 1)? != at(value)?;
        is_linear.then(|| (var.name().to_owned(), Number::Int(value.into())))
    })
}

fn unknowns(expr: &Expr, values: &Values) -> Vec<Var> {
    let mut found = Vec::new();
    expr.walk(&mut |node| match node.kind() {
        ExprKind::Var(var) if !values.contains_key(var.name()) && !found.contains(var) => found.push(var.clone()),
        _ => {}
    });
    found
}

fn assume_compact(tensor: &Tensor, values: &mut Values) {
    let strides = tensor.strides.iter().enumerate();
    let compact = strides.map(|(axis, stride)| (stride, Expr::product(tensor.shape.iter().skip(axis + 1))));
    for (expr, value) in compact.chain([(&tensor.elem_offset, 0.into())]) {
        if let (Some(var), Some(value)) = (expr.as_var(), evaluate_with(&value, values)) {
            values.entry(var.name().to_owned()).or_insert(Number::Int(value.into()));
        }
    }
}
