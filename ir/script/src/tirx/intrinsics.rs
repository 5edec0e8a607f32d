//! Calls of intrinsics: those in the table, and opaque ones.

use super::convert::keyword_attrs;
use crate::error::Result;
use crate::library::{Function, Functions};
use crate::python::{Args, Interpreter, Value};
use crate::spellings::{INTRINSIC_KEYWORDS, OPAQUE_RESULTS};
use tirx_ir::intrinsics::{Param, ptx};
use tirx_ir::{Attrs, DType, Expr, ExprKind, Intrinsic};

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
    let callee = args.callee.clone();
    let name = callee.trim_start_matches("T.");
    let call = match Intrinsic::from_name(name) {
        Some(known) if !reads_other_register(known, args) => known_call(known, args),
        _ => opaque_call(name, args),
    };
    call.map(Value::Expr)
}

/// The table lists the special registers that can be simulated. Reading another is an opaque call.
fn reads_other_register(intrinsic: Intrinsic, args: &Args) -> bool {
    let (Intrinsic::SpecialRegister, Some(Value::Str(register))) = (intrinsic, args.positional.get(1)) else {
        return false;
    };
    !intrinsic.info().params.iter().any(|param| matches!(param, Param::Word(known) if known.contains(&&**register)))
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
    let operand = |value: Value| match value {
        Value::Tensor(tensor) if !(name.starts_with("ptx.") && tensor.is_scalar_variable()) => Ok(Expr::data(&tensor)),
        Value::None => Ok(Expr::str("None")),
        Value::Library(_) => Ok(Expr::str(&value.dtype()?.to_string())),
        _ => value.operand(),
    };
    let operands = args.rest().iter().flat_map(Value::one_or_many).map(operand).collect::<Result<Vec<_>>>()?;
    let keywords = keyword_attrs(args)?;
    let expr = if name.starts_with("ptx.") {
        without_implied_conversions(ptx::call(name, operands, keywords))
    } else {
        let dtype = result_type(name, &operands, &keywords);
        Expr::opaque_call(name, operands, keywords, dtype)
    };
    match expr.kind() {
        ExprKind::Call(call) if let Err(error @ ptx::DecodeError::Malformed { .. }) = ptx::decode(call) => {
            bail!("{error}"; "give the operands in PTX's order, with elements of local tensors as destinations")
        }
        _ => Ok(expr),
    }
}

/// An instruction converts a pointer to a shared address by itself, but TVM prints that conversion.
fn without_implied_conversions(expr: Expr) -> Expr {
    let ExprKind::Call(call) = expr.kind() else { return expr };

    let mut bare = call.clone();
    for (at, operand) in call.args.iter().enumerate() {
        if let Some((Intrinsic::SharedAddress, [pointer])) = operand.as_intrinsic() {
            bare.args[at] = pointer.clone();
            // Only an address operand takes a pointer; elsewhere the conversion gives a value.
            if ptx::decode(&bare).is_err() {
                bare.args[at] = operand.clone();
            }
        }
    }
    Expr::opaque_call(bare.callee.name(), bare.args, bare.keywords, expr.dtype())
}

/// The result of an opaque call, as far as its name or its arguments tell.
fn result_type(name: &str, operands: &[Expr], keywords: &Attrs) -> DType {
    let fixed = OPAQUE_RESULTS.iter().find(|(_, names)| names.contains(&name)).map(|(dtype, _)| *dtype);
    let keyword = ["return_type", "dtype", "ret_ty"].into_iter().find_map(|key| keywords.get(key)?.as_str());
    let positional = match name {
        "call_extern" | "call_pure_extern" | "call_intrin" => operands.first().and_then(Expr::as_str),
        "cuda.mov_sreg" => {
            return if operands.first().is_some_and(|bits| bits.is_int(64)) { DType::I64 } else { DType::I32 };
        }
        "cuda.ldg" => operands.get(1).and_then(Expr::as_str),
        "ldexp" | "nextafter" | "selector" => return operands.first().map_or(DType::VOID, Expr::dtype),
        _ => None,
    };
    fixed.or(keyword).or(positional).and_then(DType::from_name).unwrap_or(DType::VOID)
}

/// `T.ptx["cp.async.commit_group"]`.
pub fn ptx_name(prefix: &str, words: &str) -> Result<String> {
    if !words.chars().all(|letter| letter.is_ascii_alphanumeric() || "_.:".contains(letter)) {
        bail!("{words:?} is not a PTX instruction"; "write it with no operands, as in \"cp.async.commit_group\"");
    }
    Ok(format!("{prefix}.{words}"))
}
