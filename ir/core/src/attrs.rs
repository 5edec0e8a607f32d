//! Attribute values: of functions, loops, allocations and calls.

use crate::{Expr, Number, Tensor};
use std::collections::BTreeMap;

pub type Attrs = BTreeMap<String, AttrValue>;

/// A Python value kept in the IR. A plain number is an [`Expr`]: `int32` (or `int64` where it must be), or `float32`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AttrValue {
    None,
    Bool(bool),
    Str(String),
    Expr(Expr),
    Tensor(Tensor),
    List(Vec<AttrValue>),
    Dict(Attrs),
    /// `T.target({...})`.
    Target(Attrs),
}

impl AttrValue {
    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Bool(value) => Some((*value).into()),
            Self::Expr(expr) => expr.as_int(),
            _ => None,
        }
    }

    /// The truth of a constant.
    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Self::None => Some(false),
            Self::Bool(value) => Some(*value),
            Self::Expr(expr) => expr.as_number().map(|number| Number::as_f64(number) != 0.0),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Str(text) => Some(text),
            _ => None,
        }
    }
}

impl From<&str> for AttrValue {
    fn from(text: &str) -> Self {
        Self::Str(text.into())
    }
}

impl From<i64> for AttrValue {
    fn from(value: i64) -> Self {
        Self::Expr(value.into())
    }
}
