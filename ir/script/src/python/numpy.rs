//! The scalar corner of numpy, which kernels use for constants such as `1 / np.sqrt(d)`. There are no arrays.

use super::Value;
use super::builtins::{fold, whole};
use super::stdlib::real;
use crate::error::Result;
use crate::library::Functions;
use ruff_python_ast::Operator;
use tirx_ir::{Number, ScalarType};

/// Those that are not `math`'s under another name; [`crate::spellings`] has the rest.
pub const FUNCTIONS: Functions = &[
    ("numpy.ceil", |_, a| real(a, f64::ceil)),
    ("numpy.floor", |_, a| real(a, f64::floor)),
    ("numpy.sum", |py, a| fold(py, a, Operator::Add, 0)),
    ("numpy.float16", |_, a| rounded(&a.get("x")?, ScalarType::F16)),
    ("numpy.float32", |_, a| rounded(&a.get("x")?, ScalarType::F32)),
    ("numpy.float64", |_, a| rounded(&a.get("x")?, ScalarType::F64)),
    ("numpy.int32", |_, a| integer(&a.get("x")?)),
    ("numpy.int64", |_, a| integer(&a.get("x")?)),
];

fn rounded(value: &Value, dtype: ScalarType) -> Result<Value> {
    Ok(dtype.convert(Number::Float(value.float()?)).as_f64().into())
}

fn integer(value: &Value) -> Result<Value> {
    value.as_int().map_or_else(|| whole(value.float()?.trunc()), |exact| Ok(exact.into()))
}
