//! Calls of intrinsics: those in the table, and opaque ones.

use super::body::pointee;
use super::convert::keyword_attrs;
use crate::error::Result;
use crate::library::{Function, Functions};
use crate::python::{Args, Interpreter, Value};
use crate::spellings::{INTRINSIC_KEYWORDS, OPAQUE_RESULTS};
use tirx_ir::{Attrs, DType, Expr, Intrinsic};

pub const FUNCTIONS: Functions = &[
    ("T.cuda.warp_sum", reduction),
    ("T.cuda.warp_max", reduction),
    ("T.cuda.warp_min", reduction),
    ("T.cuda.cta_sum", reduction),
    ("T.cuda.cta_max", reduction),
    ("T.cuda.cta_min", reduction),
];

pub fn known() -> impl Iterator<Item = (String, Function)> {
    let names = Intrinsic::ALL.iter().flat_map(|each| each.info().aliases.iter().chain([&each.info().name]));
    names.map(|name| (format!("T.{name}"), intrinsic as Function))
}

/// `T.cuda.warp_sum(x)` is `T.cuda.warp_reduce(x, "sum")`.
fn reduction(py: &mut Interpreter, args: &mut Args) -> Result<Value> {
    let (callee, value) = (args.callee.clone(), args.get("value")?);
    let (scope, operator) = callee.rsplit_once('_').unwrap_or_default();
    args.positional.push_front(operator.into());
    args.positional.push_front(value);
    args.callee = format!("{scope}_reduce").into();
    intrinsic(py, args)
}

pub fn intrinsic(_: &mut Interpreter, args: &mut Args) -> Result<Value> {
    let mut name = args.callee.trim_start_matches("T.").to_string();
    if name.starts_with("ptx.") {
        name = fold_modifiers(&name, args)?;
    }
    match Intrinsic::from_name(&name) {
        Some(known) => known_call(known, args),
        None => opaque_call(&name, args),
    }
    .map(Value::Expr)
}

fn known_call(intrinsic: Intrinsic, args: &mut Args) -> Result<Expr> {
    args.keyword("dtype");
    let mut values = args.rest();
    values.extend(INTRINSIC_KEYWORDS.iter().filter_map(|name| args.keyword(name)));
    let operands = values.iter().map(Value::operand).collect::<Result<Vec<_>>>()?;
    let rounds = matches!(intrinsic, Intrinsic::Floor | Intrinsic::Ceil | Intrinsic::Trunc | Intrinsic::NearbyInt);
    match &operands[..] {
        [whole] if rounds && whole.dtype().is_integer() => Ok(whole.clone()),
        _ => Expr::try_call(intrinsic, operands)
            .map_err(|error| error!("{error}"; "`T.{}`: {}", intrinsic.info().name, intrinsic.info().summary)),
    }
}

fn opaque_call(name: &str, args: &mut Args) -> Result<Expr> {
    let (values, keywords) = (args.rest(), keyword_attrs(args)?);
    let names_shared_memory = name.starts_with("ptx.") && name.split('.').any(|part| part.starts_with("shared"));
    let mut operands = Vec::new();
    for value in values.iter().flat_map(Value::one_or_many) {
        let operand = match value {
            Value::Tensor(tensor) => Expr::data(&tensor),
            Value::None => Expr::str("None"),
            Value::Library(_) => Expr::str(&value.dtype()?.to_string()),
            _ => value.operand()?,
        };
        // PTX takes shared memory by its 32-bit address, and TVM prints that conversion.
        let is_shared = names_shared_memory && pointee(&operand).is_some_and(|(_, scope)| scope.is_shared());
        operands.push(if is_shared { Expr::call(Intrinsic::SharedAddress, vec![operand]) } else { operand });
    }
    let dtype = result_type(name, &operands, &keywords);
    Ok(Expr::opaque_call(name, operands, keywords, dtype))
}

/// The result of an opaque call, as far as its name or its arguments tell.
fn result_type(name: &str, operands: &[Expr], keywords: &Attrs) -> DType {
    let fixed = OPAQUE_RESULTS.iter().find(|(_, names)| names.contains(&name)).map(|(dtype, _)| *dtype);
    let keyword = ["return_type", "dtype", "ret_ty"].into_iter().find_map(|key| keywords.get(key)?.as_str());
    let positional = match name {
        "call_extern" | "call_pure_extern" | "call_intrin" => operands.first().and_then(Expr::as_str),
        "cuda.ldg" => operands.get(1).and_then(Expr::as_str),
        "ldexp" | "nextafter" | "selector" => return operands.first().map_or(DType::VOID, Expr::dtype),
        _ => None,
    };
    fixed.or(keyword).or(positional).and_then(DType::from_name).unwrap_or(DType::VOID)
}

/// TVM prints `T.ptx.a.b.c(x, pred=p)` as `T.ptx.a(x, p, "b", "", "c", "pred")`. Gives the dotted name of either.
fn fold_modifiers(name: &str, args: &mut Args) -> Result<String> {
    let operands = args.positional.iter().rposition(|arg| !matches!(arg, Value::Str(_))).map_or(0, |last| last + 1);
    let mut modifiers = args.positional.split_off(operands).iter().map(Value::str).collect::<Result<Vec<_>>>()?;
    if modifiers.pop_if(|last| &**last == "pred").is_some() {
        args.keywords.extend(args.positional.pop_back().map(|predicate| ("pred".into(), predicate)));
    }
    ptx_name(name, &modifiers.join("."))
}

/// Appends dotted PTX tokens, each spelled as TVM's attribute for it: `async` as `async_`, `::` as `__`.
pub fn ptx_name(prefix: &str, tokens: &str) -> Result<String> {
    let mut name = prefix.to_string();
    for token in tokens.split('.').filter(|token| !token.is_empty()) {
        let token = token.replace("::", "__").replace(':', "__colon__");
        if !token.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_') {
            bail!("{token:?} is not part of a PTX instruction"; "write the instruction as in \"cp.async.commit_group\"");
        }
        let is_keyword = matches!(&*token, "and" | "async" | "global" | "not" | "or" | "in" | "is" | "as");
        name += &format!(".{token}{}", if is_keyword { "_" } else { "" });
    }
    Ok(name)
}
