//! An elementwise op's operands, and the value that it gives one element.

use crate::dispatch::Condition;
use crate::dispatch::conditions::{Checked, constant_extents};
use crate::dispatch::context::DispatchContext;
use crate::dispatch::regions::element_count;
use tirx_ir::{AttrValue, DType, Diagnostic, Expr, Intrinsic, Region, TileArg, TileCall, TileOp};

#[derive(Clone, Copy)]
enum Operand<'a> {
    Tile(&'a Region),
    Scalar(&'a Expr),
}

impl<'a> Operand<'a> {
    fn of(arg: &'a TileArg) -> Option<Self> {
        match arg {
            TileArg::Region(region) => Some(Self::Tile(region)),
            TileArg::Value(AttrValue::Expr(value)) if is_number(value.dtype()) => Some(Self::Scalar(value)),
            _ => None,
        }
    }

    fn dtype(self) -> DType {
        match self {
            Self::Tile(region) => region.tensor.dtype,
            Self::Scalar(value) => value.dtype(),
        }
    }

    fn region(self) -> Option<&'a Region> {
        if let Self::Tile(region) = self { Some(region) } else { None }
    }
}

fn is_number(dtype: DType) -> bool {
    dtype.is_float() || dtype.scalar.integer_range().is_some()
}

pub(super) struct Formula<'a> {
    op: TileOp,
    pub dst: &'a Region,
    inputs: Vec<Operand<'a>>,
    /// Of `sqrt`, `exp`, `exp2` and `log2`, which take `src * scale + bias`.
    scale: Option<&'a Expr>,
    bias: Option<Operand<'a>>,
}

impl<'a> Formula<'a> {
    pub fn of(call: &'a TileCall, context: &mut DispatchContext) -> Checked<Self> {
        let unusable =
            |name: &str, needed: &str| Condition::new("operands", format!("{needed} as `{name}`"), "another value");
        let dst = call.region("dst").ok_or_else(|| unusable("dst", "a region"))?;
        let mut formula = Self { op: call.op, dst, inputs: Vec::new(), scale: None, bias: None };
        for (&name, arg) in call.op.parameters().iter().zip(&call.args).skip(1) {
            let is_keyword = call.op != TileOp::Fma && matches!(name, "scale" | "bias");
            match (name, Operand::of(arg)) {
                _ if is_keyword && *arg == TileArg::Value(AttrValue::None) => {}
                _ if let TileArg::Unconverted(value) = arg => {
                    let condition =
                        Condition::new("operands", "a float or a typed constant", format!("the plain `{value}`"));
                    return Err(condition.remedy(format!("write `T.{}({value})`", dst.tensor.dtype)));
                }
                (_, None) => return Err(unusable(name, "a region or a number")),
                (_, Some(input)) if !is_keyword => formula.inputs.push(input),
                ("scale", Some(Operand::Scalar(scale))) => formula.scale = Some(scale),
                ("scale", _) => return Err(unusable(name, "a number")),
                (_, Some(Operand::Scalar(bias))) if !(bias.dtype().is_float() && bias.as_number().is_some()) => {
                    context.warnings.push(dropped_bias(call.op, bias));
                }
                (_, bias) => formula.bias = bias,
            }
        }
        formula.check_order(context)?;
        Ok(formula)
    }

    /// The destination, then each tile that the op is given.
    pub fn regions(&self) -> Vec<&'a Region> {
        [self.dst].into_iter().chain(self.operands().filter_map(Operand::region)).collect()
    }

    fn operands(&self) -> impl Iterator<Item = Operand<'a>> {
        self.inputs.iter().copied().chain(self.bias)
    }

    /// TVM broadcasts only the right side of a binary op, and swaps the sides to get there where that is harmless.
    fn check_order(&self, context: &mut DispatchContext) -> Checked {
        let [left, right] = self.inputs[..] else { return Ok(()) };
        let size = |side: Operand| side.region().map(|region| element_count(&region.ranges).as_int());
        let describe = |side| match size(side) {
            None => "a scalar".to_owned(),
            Some(count) => count.map_or("a tile".into(), |count| format!("{count} elements")),
        };
        let found = format!("{} and {}", describe(left), describe(right));
        let some_tile = Condition::new("tile operand", "a tile on at least one side", &found).remedy("use `fill`");
        context.require(size(left).or(size(right)).is_some(), some_tile)?;
        if matches!(self.op, TileOp::Sub | TileOp::Fdiv) {
            let condition = Condition::new("operand order", "the scalar or the smaller tile on the right", found);
            let remedy = match self.op {
                TileOp::Sub => "subtract the other way round and multiply by -1",
                _ => "take the `reciprocal` of the right side and use `mul`",
            };
            context.require(size(left) >= size(right), condition.remedy(remedy))?;
        }
        Ok(())
    }

    /// That a constant `scale` or `bias` has the type of the widest operand.
    pub fn check_keyword_types(&self, context: &mut DispatchContext) -> Checked {
        let wider = |widest: DType, next: DType| if next.scalar.bits() > widest.scalar.bits() { next } else { widest };
        let tiles = self.regions().into_iter().map(|region| region.tensor.dtype);
        let widest = tiles.fold(self.dst.tensor.dtype, wider);
        let bias = self.bias.filter(|bias| bias.region().is_none()).map(Operand::dtype);
        for (name, dtype) in [("scale", self.scale.map(Expr::dtype)), ("bias", bias)] {
            let Some(dtype) = dtype else { continue };
            let condition =
                Condition::new("keyword type", format!("a `{name}` of {widest}, the widest operand type"), dtype);
            context.require(dtype == widest, condition.remedy(format!("write `{name}=T.{widest}(...)`")))?;
        }
        Ok(())
    }

    /// That every tile broadcasts to the destination, whose extents this gives.
    pub fn check_shapes(&self, context: &mut DispatchContext) -> Checked<Vec<i64>> {
        let shape = constant_extents(context, self.dst)?;
        for region in &self.regions()[1..] {
            let own = constant_extents(context, region)?;
            let fits = own.iter().rev().zip(shape.iter().rev()).all(|(&own, &wanted)| own == wanted || own == 1);
            let needed = format!("a region of `{}` that broadcasts to {shape:?}", region.tensor.name());
            let condition = Condition::new("broadcast", needed, format!("{own:?}"))
                .remedy("match the extents from the last, with 1 where a value repeats; a single index counts as a 1");
            context.require(fits && own.len() <= shape.len(), condition)?;
        }
        Ok(shape)
    }

    /// That the operator takes its operands' types.
    pub fn check_types(&self, context: &mut DispatchContext) -> Checked {
        use TileOp::*;
        let found = || self.inputs.iter().map(|input| input.dtype().to_string()).collect::<Vec<_>>().join(" and ");
        let all = || self.operands().map(Operand::dtype).chain(self.scale.map(Expr::dtype));
        let lanes = self.dst.tensor.dtype.lanes;
        if !all().all(|dtype| is_number(dtype) && (dtype.lanes == lanes || !dtype.is_vector())) {
            return Err(Condition::new("operand type", format!("numbers of {lanes} lanes"), found()));
        }
        if !matches!(self.op, Reciprocal | Silu | Fdiv) {
            return Ok(());
        }
        let condition = Condition::new("operand type", "a floating-point operand", found());
        context.require(all().any(DType::is_float), condition.remedy("`cast` the tile to a float type first"))
    }

    /// Whether TVM works on two elements with one instruction where they lie side by side.
    pub fn goes_in_pairs(&self, context: &mut DispatchContext) -> bool {
        use tirx_ir::ScalarType::{BF16, F16, F32};
        let types: Vec<_> =
            self.operands().map(Operand::dtype).chain([self.dst.tensor.dtype]).map(|t| t.scalar).collect();
        let packs = matches!(self.op, TileOp::Add | TileOp::Sub | TileOp::Mul | TileOp::Fma)
            && context.target.version >= 100
            && types.iter().all(|&scalar| scalar == F32);
        if packs {
            let why =
                "TVM's packed `f32x2` form, which follows `rounding_mode` (toward zero by default), is not modelled";
            context.chose("instructions", "scalar, rounding to nearest", Some(why.into()));
        }
        packs || (self.op == TileOp::Cast && matches!(types[..], [F32, F16 | BF16] | [F16 | BF16, F32]))
    }

    /// The destination's new element, from the matching `element` of each tile.
    pub fn value(&self, element: impl Fn(&Region) -> Expr) -> Expr {
        let read = |operand| match operand {
            Operand::Tile(region) => element(region),
            Operand::Scalar(value) => value.clone(),
        };
        let input = |position: usize| read(self.inputs[position]);
        let math = |function| {
            let scaled = self.scale.map_or_else(|| input(0), |scale| input(0) * scale);
            Expr::call(function, vec![self.bias.into_iter().fold(scaled, |scaled, bias| scaled + read(bias))])
        };
        let constant = |value| Expr::float(value, self.inputs[0].dtype());
        match self.op {
            TileOp::Zero => Expr::int(0, self.dst.tensor.dtype),
            TileOp::Reciprocal => constant(1.0) / input(0),
            TileOp::Silu => input(0) / (constant(1.0) + Expr::call(Intrinsic::Exp, vec![constant(0.0) - input(0)])),
            TileOp::Sqrt => math(Intrinsic::Sqrt),
            TileOp::Exp => math(Intrinsic::Exp),
            TileOp::Exp2 => math(Intrinsic::Exp2),
            TileOp::Log2 => math(Intrinsic::Log2),
            TileOp::Add => input(0) + input(1),
            TileOp::Sub => input(0) - input(1),
            TileOp::Mul => input(0) * input(1),
            TileOp::Fdiv => input(0) / input(1),
            TileOp::Maximum => input(0).max(input(1)),
            TileOp::Fma => input(0) * input(1) + input(2),
            _ => input(0),
        }
    }
}

fn dropped_bias(op: TileOp, bias: &Expr) -> Diagnostic {
    Diagnostic::warning(format!(
        "TVM 0.27 leaves the bias `{bias}` out of this `{op}`, since it is neither a tile nor a float constant"
    ))
    .help("apply it first with `fma` or `add`")
}
