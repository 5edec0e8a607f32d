//! A reduction's operands, and the code that its variants share.

use crate::dispatch::Condition;
use crate::dispatch::conditions::Checked;
use crate::dispatch::context::DispatchContext;
use crate::dispatch::regions::{element_count, indices_at, repeat};
use tirx_ir::{
    AttrValue, Block, DType, Expr, ExprKind, Intrinsic, LoopKind, MemoryScope, Number, Range, Region, ScalarType, Stmt,
    Tensor, TensorType, TileCall, TileOp,
};

pub(in crate::dispatch) struct Reduction<'a> {
    pub op: TileOp,
    pub dst: &'a Region,
    pub src: &'a Region,
    /// Whether the result is folded into what `dst` holds.
    pub accumulates: bool,
    /// `thread_reduce=True`: whether lanes exchange their partial results.
    pub exchanges: bool,
    axes: Vec<i64>,
}

/// The source's dimensions, each reduced or kept.
pub(in crate::dispatch) struct Dimensions<'a> {
    ranges: &'a [Range],
    pub is_reduced: Vec<bool>,
}

impl<'a> Reduction<'a> {
    pub fn of(call: &'a TileCall) -> Checked<Self> {
        let flag = |value: Option<&AttrValue>| value.map_or(Some(false), AttrValue::as_bool);
        let read = || {
            let axes = match call.value("axes")? {
                AttrValue::List(axes) => axes.iter().map(AttrValue::as_int).collect::<Option<_>>()?,
                axis => vec![axis.as_int()?],
            };
            let (accumulates, exchanges) = (flag(call.value("accum"))?, flag(call.config.get("thread_reduce"))?);
            Some(Self { op: call.op, dst: call.region("dst")?, src: call.region("src")?, accumulates, exchanges, axes })
        };
        let needed = "two regions, and constants for `axes`, `accum` and `thread_reduce`";
        read().ok_or_else(|| Condition::new("operands", needed, "another value"))
    }

    pub fn dtype(&self) -> DType {
        self.src.tensor.dtype
    }

    pub fn check_types(&self, context: &mut DispatchContext) -> Checked {
        let (dst, src) = (self.dst.tensor.dtype, self.dtype());
        let condition = Condition::new("same type", "one number type on both sides", format!("{src} into {dst}"));
        context
            .require(dst == src && src != DType::HANDLE, condition.remedy(format!("`cast` the source to {dst} first")))
    }

    pub fn dimensions(&self, context: &mut DispatchContext) -> Checked<Dimensions<'a>> {
        let rank = self.src.ranges.len() as i64;
        let needed = format!("axes from {} to {}", -rank, rank - 1);
        let condition = Condition::new("axes", needed, format!("{:?}", self.axes))
            .remedy("count every dimension of the source tensor, those with a single index too");
        context.require(self.axes.iter().all(|axis| (-rank..rank).contains(axis)), condition)?;
        let is_reduced = (0..rank).map(|dim| self.axes.contains(&dim) || self.axes.contains(&(dim - rank))).collect();
        Ok(Dimensions { ranges: &self.src.ranges, is_reduced })
    }

    pub fn check_result_count(&self, dimensions: &Dimensions, context: &mut DispatchContext) -> Checked {
        let (results, room) = (dimensions.results(), element_count(&self.dst.ranges));
        let condition = Condition::new("result count", format!("a destination of {results} elements"), &room)
            .remedy("give the destination one element for each position in the axes that are kept");
        context.require(context.analyzer().can_prove_equal(&results, &room), condition)
    }

    pub fn combine(&self, left: Expr, right: Expr) -> Expr {
        match self.op {
            TileOp::Max => left.max(right),
            TileOp::Min => left.min(right),
            _ => left + right,
        }
    }

    /// The value that changes nothing. For floats it is finite, as in TVM.
    pub fn identity(&self) -> Expr {
        let (least, greatest) = extremes(self.dtype().scalar);
        let value = match self.op {
            TileOp::Max => least,
            TileOp::Min => greatest,
            _ => Number::Int(0),
        };
        Expr::number(value, self.dtype())
    }

    /// `target = combine(target, value)`, where `target` is a load.
    pub fn fold_into(&self, target: &Expr, value: Expr) -> Stmt {
        assign(target, self.combine(target.clone(), value))
    }

    /// The `result`th element of the destination.
    pub fn result(&self, result: &Expr) -> Expr {
        Expr::load(&self.dst.tensor, indices_at(result, &self.dst.ranges))
    }

    /// Stores a finished result, or folds it into what the destination holds.
    pub fn write(&self, result: &Expr, value: &Expr) -> Stmt {
        let target = self.result(result);
        if self.accumulates { self.fold_into(&target, value.clone()) } else { assign(&target, value.clone()) }
    }

    /// Combines `partial` over each group of `lanes` lanes. The whole warp takes part, lanes without a result too.
    pub fn butterfly(&self, partial: &Expr, lanes: i64) -> Block {
        let exchange = |bit: u32| {
            let args =
                vec![Expr::int(u32::MAX.into(), DType::U32), partial.clone(), (1_i64 << bit).into(), lanes.into()];
            self.fold_into(partial, Expr::call(Intrinsic::ShuffleXor, args))
        };
        (0..lanes.ilog2()).map(exchange).collect()
    }

    /// One thread reduces the whole region.
    pub fn in_one_thread(&self, dimensions: &Dimensions) -> Block {
        repeat(LoopKind::Serial, "i", dimensions.results(), |i| {
            let result = self.result(i);
            let start = (!self.accumulates).then(|| assign(&result, self.identity()));
            let fold = repeat(LoopKind::Serial, "k", dimensions.terms(), |k| {
                vec![self.fold_into(&result, Expr::load(&self.src.tensor, dimensions.indices(i, k)))]
            });
            start.into_iter().chain(fold).collect()
        })
    }
}

impl Dimensions<'_> {
    pub fn results(&self) -> Expr {
        element_count(&self.ranges_where(false))
    }

    /// How many elements go into each result.
    pub fn terms(&self) -> Expr {
        element_count(&self.ranges_where(true))
    }

    /// Of one term of one result, in the source.
    pub fn indices(&self, result: &Expr, term: &Expr) -> Vec<Expr> {
        let mut kept = indices_at(result, &self.ranges_where(false)).into_iter();
        let mut reduced = indices_at(term, &self.ranges_where(true)).into_iter();
        self.is_reduced.iter().filter_map(|&is_reduced| if is_reduced { reduced.next() } else { kept.next() }).collect()
    }

    fn ranges_where(&self, reduced: bool) -> Vec<Range> {
        let matching = self.ranges.iter().zip(&self.is_reduced).filter(|(_, is_reduced)| **is_reduced == reduced);
        matching.map(|(range, _)| range.clone()).collect()
    }
}

/// Stores to the element that `target` loads.
pub(in crate::dispatch) fn assign(target: &Expr, value: Expr) -> Stmt {
    let ExprKind::Load(tensor, indices) = target.kind() else { unreachable!("`{target}` is no element") };
    Stmt::store(tensor, indices.clone(), value)
}

/// Allocates registers, and gives a way to name each.
pub(in crate::dispatch) fn registers(
    name: &str,
    dtype: DType,
    count: i64,
    code: &mut Block,
) -> impl Fn(Expr) -> Expr + use<> {
    let tensor = Tensor::new(name, TensorType::new(dtype, vec![count.into()], MemoryScope::Local));
    code.push(Stmt::alloc(&tensor));
    move |index| Expr::load(&tensor, vec![index])
}

fn extremes(scalar: ScalarType) -> (Number, Number) {
    if let Some((least, greatest)) = scalar.integer_range() {
        return (Number::Int(least), Number::Int(greatest));
    }
    // Below the sign bit, the bit patterns of a float rise with its value, and those of infinity and NaN come last.
    let greatest = match scalar {
        ScalarType::F64 => f64::MAX,
        ScalarType::F32 => f32::MAX.into(),
        _ => {
            let mut falling = (0..1 << (scalar.bits() - 1)).rev().map(|bits| scalar.decode(bits).as_f64());
            falling.find(|value| value.is_finite()).unwrap_or_default()
        }
    };
    (Number::Float(-greatest), Number::Float(greatest))
}
