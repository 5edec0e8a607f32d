//! Expressions and attribute values.

use super::names::{Names, identifier};
use super::{joined, quoted};
use crate::{AttrValue, Attrs, BinaryOp, Call, DType, Expr, ExprKind, ScalarType, Tensor};

/// Python's levels, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Or,
    And,
    Not,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Unary,
    Atom,
}

/// An operator's symbol and level, or the function that stands for it.
fn spelling(op: BinaryOp) -> (&'static str, Level) {
    use BinaryOp::*;
    match op {
        Add => ("+", Level::Sum),
        Sub => ("-", Level::Sum),
        Mul => ("*", Level::Product),
        FloorDiv => ("//", Level::Product),
        FloorMod => ("%", Level::Product),
        Div => ("T.truncdiv", Level::Atom),
        Mod => ("T.truncmod", Level::Atom),
        Min => ("T.min", Level::Atom),
        Max => ("T.max", Level::Atom),
        Shl => ("<<", Level::Shift),
        Shr => (">>", Level::Shift),
        BitAnd => ("&", Level::BitAnd),
        BitOr => ("|", Level::BitOr),
        BitXor => ("^", Level::BitXor),
        Eq => ("==", Level::Comparison),
        Ne => ("!=", Level::Comparison),
        Lt => ("<", Level::Comparison),
        Le => ("<=", Level::Comparison),
        Gt => (">", Level::Comparison),
        Ge => (">=", Level::Comparison),
        And => ("and", Level::And),
        Or => ("or", Level::Or),
    }
}

pub(crate) fn operator_name(op: BinaryOp) -> &'static str {
    spelling(op).0
}

impl Names {
    pub fn expr(&self, expr: &Expr) -> String {
        self.leveled(expr).0
    }

    pub fn exprs(&self, exprs: &[Expr]) -> String {
        joined(exprs, |expr| self.expr(expr))
    }

    /// An expression that can stand beside any operator of product level.
    pub fn factor(&self, expr: &Expr) -> String {
        self.at_least(expr, |level| level > Level::Product)
    }

    fn at_least(&self, expr: &Expr, binds_enough: impl Fn(Level) -> bool) -> String {
        let (text, level) = self.leveled(expr);
        if binds_enough(level) { text } else { format!("({text})") }
    }

    /// The target of a load or a store.
    pub fn element(&self, tensor: &Tensor, indices: &[Expr]) -> String {
        match (self.scalar(tensor), indices) {
            (Some(name), [index]) if *index == Expr::from(0) => name.into(),
            (_, []) => format!("{}[()]", self.tensor(tensor)),
            _ => format!("{}[{}]", self.tensor(tensor), self.exprs(indices)),
        }
    }

    fn leveled(&self, expr: &Expr) -> (String, Level) {
        let dtype = expr.dtype();
        let atom = match expr.kind() {
            ExprKind::Int(value) if dtype == DType::I32 => {
                return (value.to_string(), if *value < 0 { Level::Unary } else { Level::Atom });
            }
            ExprKind::Binary(op, a, b) => return self.binary(*op, a, b),
            ExprKind::Not(a) => return (format!("not {}", self.at_least(a, |level| level >= Level::Not)), Level::Not),
            ExprKind::BitNot(a) => return (format!("~{}", self.factor(a)), Level::Unary),
            ExprKind::Int(value) if dtype == DType::BOOL => format!("T.bool({})", truth(*value != 0)),
            ExprKind::Int(value) => format!("T.{dtype}({value})"),
            ExprKind::Float(bits) => format!("T.{dtype}({})", float(f64::from_bits(*bits), dtype.scalar)),
            ExprKind::Str(text) => quoted(text),
            ExprKind::Var(var) => self.var(var).into(),
            ExprKind::Load(tensor, indices) => self.element(tensor, indices),
            ExprKind::AddressOf(tensor, indices) => format!("T.address_of({})", self.element(tensor, indices)),
            ExprKind::Data(tensor) => format!("{}.data", self.tensor(tensor)),
            ExprKind::Cast(a) => format!("T.Cast(\"{dtype}\", {})", self.expr(a)),
            ExprKind::Reinterpret(a) => format!("T.reinterpret(\"{dtype}\", {})", self.expr(a)),
            ExprKind::Select(a, b, c) => format!("T.Select({})", joined([a, b, c], |each| self.expr(each))),
            ExprKind::Ramp(base, stride) => {
                format!("T.Ramp({}, {}, {})", self.expr(base), self.expr(stride), dtype.lanes)
            }
            ExprKind::Broadcast(a) => format!("T.Broadcast({}, {})", self.expr(a), dtype.lanes),
            ExprKind::Call(call) => self.call(call),
        };
        (atom, Level::Atom)
    }

    fn binary(&self, op: BinaryOp, a: &Expr, b: &Expr) -> (String, Level) {
        let (symbol, level) =
            if op == BinaryOp::Div && a.dtype().is_float() { ("/", Level::Product) } else { spelling(op) };
        // Two literals are left unfolded only where Python would raise an error on them.
        let left = match (a.as_int(), b.as_int()) {
            (Some(value), Some(_)) => format!("T.{}({value})", a.dtype()),
            _ if level == Level::Atom => self.expr(a),
            _ => self.at_least(a, |inner| inner > level || (inner == level && level != Level::Comparison)),
        };
        match level {
            Level::Atom => (format!("{symbol}({left}, {})", self.expr(b)), level),
            _ => (format!("{left} {symbol} {}", self.at_least(b, |inner| inner > level)), level),
        }
    }

    fn call(&self, call: &Call) -> String {
        let name = call.callee.name();
        let dotted = name.split('.').map(identifier).collect::<Vec<_>>().join(".");
        let callee = match name.strip_prefix("ptx.") {
            Some(text) if dotted != name => format!("ptx[{}]", quoted(text)),
            _ => dotted,
        };
        let args = call.args.iter().map(|arg| self.expr(arg)).chain(self.keywords(&call.keywords));
        format!("T.{callee}({})", joined(args, |arg| arg))
    }

    /// `key=value`, or a `**{...}` for a key that is no identifier.
    pub fn keywords(&self, attrs: &Attrs) -> Vec<String> {
        let keyword = |(key, value): (&String, _)| match identifier(key) == *key {
            true => format!("{key}={}", self.attr(value)),
            false => format!("**{{{}: {}}}", quoted(key), self.attr(value)),
        };
        attrs.iter().map(keyword).collect()
    }

    pub fn attr(&self, value: &AttrValue) -> String {
        match value {
            AttrValue::None => "None".into(),
            AttrValue::Bool(value) => truth(*value).into(),
            AttrValue::Str(text) => quoted(text),
            AttrValue::Expr(expr) => self.expr(expr),
            AttrValue::Tensor(tensor) => self.tensor(tensor),
            AttrValue::List(items) => format!("[{}]", joined(items, |item| self.attr(item))),
            AttrValue::Dict(attrs) => self.attrs(attrs),
            AttrValue::Target(attrs) => format!("T.target({})", self.attrs(attrs)),
        }
    }

    pub fn attrs(&self, attrs: &Attrs) -> String {
        format!("{{{}}}", joined(attrs, |(key, value)| format!("{}: {}", quoted(key), self.attr(value))))
    }
}

fn truth(value: bool) -> &'static str {
    if value { "True" } else { "False" }
}

/// The shortest digits that read back as the same value of the type.
fn float(value: f64, scalar: ScalarType) -> String {
    if !value.is_finite() {
        return format!("\"{}\"", value.to_string().to_lowercase());
    }
    let short = format!("{:?}", value as f32);
    let reads_back = short.parse().is_ok_and(|read| scalar.convert(crate::Number::Float(read)).as_f64() == value);
    if reads_back { short } else { format!("{value:?}") }
}
