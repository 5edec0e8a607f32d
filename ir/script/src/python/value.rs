//! Compile-time values.

use super::{Args, Class, Closure, Object};
use crate::error::{Error, Result};
use crate::limits;
use crate::tirx::Ir;
use indexmap::IndexMap;
use std::cell::RefCell;
use std::rc::Rc;
use tirx_ir::{Expr, ExprKind, Tensor};

#[derive(Clone)]
pub enum Value {
    None,
    Ellipsis,
    Bool(bool),
    Int(i128),
    Float(f64),
    Str(Rc<str>),
    Tuple(Rc<[Value]>),
    /// Also what a generator expression or an iterator gives.
    List(Rc<RefCell<Vec<Value>>>),
    Dict(Rc<RefCell<Dict>>),
    Set(Rc<RefCell<Dict>>),
    /// Start, stop and step.
    Range([i64; 3]),
    Slice(Rc<[Value; 3]>),
    Function(Rc<Closure>),
    /// A module, function or type that we provide, by its name in [`crate::library`].
    Library(Rc<str>),
    /// A method of a built-in value.
    Method(Rc<Value>, Rc<str>),
    /// A function with its first arguments given: a bound method, or `functools.partial`.
    Partial(Rc<(Value, Args)>),
    Wrapped(Wrapper, Rc<Value>),
    Class(Rc<Class>),
    Object(Rc<Object>),
    /// What a failed statement would have defined. Reading it fails with that statement's error.
    Poison(Rc<Error>),
    Expr(Expr),
    Tensor(Tensor),
    /// Any other object of TVMScript.
    Ir(Rc<Ir>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wrapper {
    StaticMethod,
    ClassMethod,
    Property,
    /// `dataclasses.field(default_factory=...)`.
    Factory,
    /// `super()` in a method: the class and the object.
    Super,
    /// `T.meta_var`: an assignment binds it as it is.
    MetaVar,
    /// `T.Optional`.
    Optional,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    None,
    Int(i128),
    Float(u64),
    Str(Rc<str>),
    Library(Rc<str>),
    Tuple(Vec<Key>),
    Expr(Expr),
    Tensor(Tensor),
    Axis(tirx_ir::Axis),
    Address(usize),
}

/// A dictionary, or with no values, a set.
#[derive(Clone, Default)]
pub struct Dict(IndexMap<Key, (Value, Value)>);

impl Dict {
    pub fn of(pairs: impl IntoIterator<Item = (Value, Value)>) -> Result<Self> {
        let mut dict = Self::default();
        pairs.into_iter().try_for_each(|(key, value)| dict.insert(key, value))?;
        Ok(dict)
    }

    pub fn get(&self, key: &Value) -> Result<Option<Value>> {
        Ok(self.0.get(&key.key(&mut 256)?).map(|(_, value)| value.clone()))
    }

    pub fn insert(&mut self, key: Value, value: Value) -> Result<()> {
        self.0.insert(key.key(&mut 256)?, (key, value));
        Ok(())
    }

    pub fn remove(&mut self, key: &Value) -> Result<Option<Value>> {
        Ok(self.0.shift_remove(&key.key(&mut 256)?).map(|(_, value)| value))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn pairs(&self) -> Vec<(Value, Value)> {
        self.0.values().cloned().collect()
    }

    pub fn keys(&self) -> Vec<Value> {
        self.0.values().map(|(key, _)| key.clone()).collect()
    }
}

impl Value {
    pub fn tuple(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::Tuple(items.into_iter().map(Into::into).collect())
    }

    pub fn list(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::List(Rc::new(RefCell::new(items.into_iter().map(Into::into).collect())))
    }

    pub fn set(items: Vec<Self>) -> Result<Self> {
        let mut items = items;
        // Python's sets of small integers iterate in rising order.
        if items.iter().all(|item| matches!(item, Self::Int(_))) {
            items.sort_by_key(Self::as_int);
        }
        Ok(Self::Set(Rc::new(RefCell::new(Dict::of(items.into_iter().map(|item| (item, Self::None)))?))))
    }

    pub fn partial(function: Self, args: Args) -> Self {
        Self::Partial(Rc::new((function, args)))
    }

    pub fn wrapped(self, wrapper: Wrapper) -> Self {
        Self::Wrapped(wrapper, Rc::new(self))
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    pub fn is_library(&self, name: &str) -> bool {
        matches!(self, Self::Library(own) if **own == *name)
    }

    /// A Python integer.
    pub fn as_int(&self) -> Option<i128> {
        match *self {
            Self::Int(value) => Some(value),
            Self::Bool(value) => Some(value.into()),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        if let Self::Float(value) = *self { Some(value) } else { self.as_int().map(|value| value as f64) }
    }

    /// A Python integer, or a constant of the IR.
    pub fn int(&self) -> Result<i64> {
        let value = match self {
            Self::Expr(expr) => expr.as_int().map(i128::from),
            _ => self.as_int(),
        };
        value.and_then(|value| value.try_into().ok()).ok_or_else(|| self.expected("an integer known at compile time"))
    }

    pub fn float(&self) -> Result<f64> {
        let value = match self {
            Self::Expr(expr) => expr.as_number().map(tirx_ir::Number::as_f64),
            _ => self.as_float(),
        };
        value.ok_or_else(|| self.expected("a number known at compile time"))
    }

    pub fn str(&self) -> Result<Rc<str>> {
        if let Self::Str(text) = self { Ok(text.clone()) } else { Err(self.expected("a string")) }
    }

    /// The items of a list or a tuple.
    pub fn as_sequence(&self) -> Option<Vec<Self>> {
        match self {
            Self::Tuple(items) => Some(items.to_vec()),
            Self::List(items) => Some(items.borrow().clone()),
            _ => None,
        }
    }

    pub fn sequence(&self) -> Result<Vec<Self>> {
        self.as_sequence().ok_or_else(|| self.expected("a list or a tuple"))
    }

    /// The items of a list or a tuple; anything else as the only item.
    pub fn one_or_many(&self) -> Vec<Self> {
        self.as_sequence().unwrap_or_else(|| vec![self.clone()])
    }

    pub fn pairs(&self) -> Result<Vec<(Self, Self)>> {
        if let Self::Dict(dict) = self { Ok(dict.borrow().pairs()) } else { Err(self.expected("a dictionary")) }
    }

    pub fn len(&self) -> Option<usize> {
        Some(match self {
            Self::Str(text) => text.chars().count(),
            Self::Tuple(items) => items.len(),
            Self::List(items) => items.borrow().len(),
            Self::Dict(dict) | Self::Set(dict) => dict.borrow().len(),
            Self::Range(range) => {
                let [start, stop, step] = range.map(i128::from);
                ((stop - start + step - step.signum()) / step).max(0) as usize
            }
            _ => return None,
        })
    }

    pub fn truth(&self) -> Result<bool> {
        Ok(match self {
            Self::None => false,
            Self::Str(text) => !text.is_empty(),
            Self::Expr(expr) => match expr.as_number() {
                Some(number) => number.as_f64() != 0.0,
                None => bail!("`{expr}` is known only when the kernel runs, so plain Python cannot test it";
                    "use `T.if_then_else`, `T.min` or `T.max`, or mark the function `@T.inline`"),
            },
            _ => self.as_float().map_or_else(|| self.len() != Some(0), |number| number != 0.0),
        })
    }

    /// Python's `is`.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Ellipsis, Self::Ellipsis) => true,
            _ if std::mem::discriminant(self) != std::mem::discriminant(other) => false,
            _ if self.address().is_some() => self.address() == other.address(),
            _ => self.key(&mut 1).is_ok_and(|key| other.key(&mut 1).is_ok_and(|other| key == other)),
        }
    }

    fn address(&self) -> Option<usize> {
        Some(match self {
            Self::Tuple(it) => it.as_ptr().addr(),
            Self::List(it) => Rc::as_ptr(it).addr(),
            Self::Dict(it) | Self::Set(it) => Rc::as_ptr(it).addr(),
            Self::Function(it) => Rc::as_ptr(it).addr(),
            Self::Class(it) => Rc::as_ptr(it).addr(),
            Self::Object(it) => Rc::as_ptr(it).addr(),
            Self::Ir(it) => Rc::as_ptr(it).addr(),
            _ => return None,
        })
    }

    fn key(&self, budget: &mut usize) -> Result<Key> {
        *budget = budget.checked_sub(1).ok_or_else(|| error!("this key has too many parts").limit())?;
        Ok(match self {
            Self::None => Key::None,
            Self::Bool(value) => Key::Int((*value).into()),
            Self::Int(value) => Key::Int(*value),
            Self::Float(value) if value.fract() == 0.0 && value.abs() < 1e30 => Key::Int(*value as i128),
            Self::Float(value) => Key::Float(value.to_bits()),
            Self::Str(text) => Key::Str(text.clone()),
            Self::Library(name) => Key::Library(name.clone()),
            Self::Tuple(items) => Key::Tuple(items.iter().map(|item| item.key(budget)).collect::<Result<_>>()?),
            Self::Expr(expr) => match *expr.kind() {
                ExprKind::Int(value) => Key::Int(value),
                _ => Key::Expr(expr.clone()),
            },
            Self::Tensor(tensor) => Key::Tensor(tensor.clone()),
            Self::Ir(ir) if let Ir::Axis(axis) = **ir => Key::Axis(axis),
            Self::Object(object) if let Some(values) = object.record() => Self::tuple(values).key(budget)?,
            Self::List(_) | Self::Dict(_) | Self::Set(_) => return Err(self.expected("a key that cannot change")),
            _ => Key::Address(self.address().ok_or_else(|| self.expected("a key"))?),
        })
    }

    /// What kind of value it is, with an article.
    pub fn describe(&self) -> String {
        match self {
            Self::None | Self::Bool(_) | Self::Ellipsis => format!("`{}`", self.repr()),
            Self::Int(_) | Self::Float(_) => format!("the number {}", self.repr()),
            Self::Str(text) => format!("the string {:?}", text.chars().take(40).collect::<String>()),
            Self::Tuple(_) => "a tuple".into(),
            Self::List(_) => "a list".into(),
            Self::Dict(_) => "a dictionary".into(),
            Self::Set(_) => "a set".into(),
            Self::Range(_) => "a range".into(),
            Self::Slice(_) => "a slice".into(),
            Self::Function(_) | Self::Method(..) | Self::Partial(_) => "a function".into(),
            Self::Library(name) => format!("`{name}`"),
            Self::Wrapped(Wrapper::MetaVar, _) => "a `T.meta_var` that no assignment has unwrapped".into(),
            Self::Wrapped(..) => "a descriptor".into(),
            Self::Class(class) => format!("the class `{}`", class.name),
            Self::Object(object) => format!("an object of class `{}`", object.class.name),
            Self::Poison(_) => "a value that could not be evaluated".into(),
            Self::Expr(expr) => format!("the {} expression `{expr}`", expr.dtype()),
            Self::Tensor(tensor) => format!("the tensor `{}`", tensor.name()),
            Self::Ir(ir) => ir.describe().into(),
        }
    }

    pub fn expected(&self, wanted: &str) -> Error {
        error!("expected {wanted}, found {}", self.describe(); "give {wanted} here")
    }
}

/// One level further into a list within lists.
pub fn deeper(depth: usize) -> Result<usize> {
    if depth >= limits::VALUE_DEPTH {
        return Err(error!("this value is nested too deeply"; "look for a list that holds itself").limit());
    }
    Ok(depth + 1)
}

macro_rules! conversions {
    ($($from:ty => $convert:expr;)*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                ($convert)(value)
            }
        }
    )*};
}

conversions! {
    () => |()| Self::None;
    bool => Self::Bool;
    i128 => Self::Int;
    i64 => |value: i64| Self::Int(value.into());
    usize => |value| Self::Int(value as i128);
    f64 => Self::Float;
    &str => |text: &str| Self::Str(text.into());
    String => |text: String| Self::Str(text.into());
    Rc<str> => Self::Str;
    Dict => |dict| Self::Dict(Rc::new(RefCell::new(dict)));
    Expr => Self::Expr;
    &Expr => |expr: &Expr| Self::Expr(expr.clone());
    Tensor => Self::Tensor;
    Ir => |ir| Self::Ir(Rc::new(ir));
}
