//! Vectors. Contiguous memory moves in words as wide as its alignment allows; all else is a function of one lane.

use super::code::Code;
use super::helpers::Helper;
use super::kernel::Emitter;
use super::memory::offset_of;
use tirx_ir::{Diagnostic, Expr, ExprKind, Intrinsic, Tensor};

/// The function of one lane that is being written.
pub(super) struct LaneScope {
    /// The name of the lane's index, once something needs it.
    index: Option<String>,
    /// The vectors that are computed whole, before any lane.
    inputs: Vec<Input>,
    /// Whether the part being written runs in only some lanes, so that its loads must not be done for all.
    is_guarded: bool,
}

struct Input {
    expr: Expr,
    lane_name: String,
    whole: Code,
}

/// The first scalar of an access whose lanes follow one another in memory.
fn contiguous_start(tensor: &Tensor, indices: &[Expr]) -> Option<Expr> {
    let mut first = indices.to_vec();
    if let Some(last) = first.last_mut().filter(|last| last.dtype().is_vector()) {
        match tirx_ir::arith::simplify(last).kind() {
            ExprKind::Ramp(base, stride) if stride.is_int(1) && tensor.strides.is_empty() => *last = base.clone(),
            _ => return None,
        }
    }
    Some(offset_of(tensor, &first) * i64::from(tensor.dtype.lanes))
}

impl Emitter<'_> {
    /// None where the node is written as its scalar form is, over the lanes of its operands.
    pub(super) fn vector_or_lane(&mut self, expr: &Expr) -> Option<Code> {
        let Some(scope) = &self.lanes else { return Some(self.whole(expr)) };
        let is_guarded = scope.is_guarded;
        Some(match expr.kind() {
            ExprKind::Broadcast(value) if is_guarded || !value.has_side_effects() => self.value(value),
            ExprKind::Ramp(base, stride) => {
                let lane = self.lane_index();
                let step = if stride.is_int(1) { lane } else { lane.infix("*", &self.expr(stride)) };
                let sum = if base.is_int(0) { step } else { self.expr(base).infix("+", &step) };
                if expr.dtype().element() == tirx_ir::DType::I32 {
                    sum
                } else {
                    sum.cast(self.scalar_type(expr.dtype().scalar))
                }
            }
            ExprKind::Var(var) => {
                let vector = self.identifier(expr, var.name());
                Code::atom(format!("{vector}.lane[{}]", self.lane_index()))
            }
            ExprKind::Load(tensor, indices) if !is_guarded && self.wide_start(tensor, indices).is_some() => {
                self.input(expr)
            }
            ExprKind::Load(tensor, indices) => {
                let offsets = self.offsets(tensor, indices, expr.dtype().lanes);
                let offset = self.expr(&offsets);
                self.load(tensor, &offset)
            }
            ExprKind::Broadcast(_) => self.input(expr),
            ExprKind::Reinterpret(value) if value.dtype().lanes != expr.dtype().lanes => self.input(expr),
            _ => return None,
        })
    }

    /// An expression with all its lanes, wherever it stands.
    pub(super) fn whole(&mut self, expr: &Expr) -> Code {
        let outer = self.lanes.take();
        let code = if expr.dtype().is_vector() { self.vector(expr) } else { self.value(expr) };
        self.lanes = outer;
        code
    }

    /// An expression that is evaluated only under a condition.
    pub(super) fn guarded(&mut self, expr: &Expr) -> Code {
        let was_guarded = self.lanes.as_mut().map(|scope| std::mem::replace(&mut scope.is_guarded, true));
        let code = self.value(expr);
        if let Some((scope, was_guarded)) = self.lanes.as_mut().zip(was_guarded) {
            scope.is_guarded = was_guarded;
        }
        code
    }

    fn vector(&mut self, expr: &Expr) -> Code {
        let dtype = expr.dtype();
        let shape = format!("<{}, {}>", self.scalar_type(dtype.scalar), dtype.lanes);
        match (expr.kind(), expr.as_intrinsic()) {
            (ExprKind::Var(var), _) => self.identifier(expr, var.name()),
            (ExprKind::Broadcast(value), _) => {
                let value = self.value(value);
                self.helper(Helper::Splat, &format!("splat{shape}"), [value])
            }
            (ExprKind::Load(tensor, indices), _) if let Some(start) = self.wide_start(tensor, indices) => {
                let width = self.memory.access_width(tensor, &start, dtype.bytes());
                let address = self.address(tensor, &start);
                self.helper(Helper::Load, &format!("load<{}, {width}>", dtype.lanes), [address])
            }
            (ExprKind::Reinterpret(value), _) => {
                let value = self.whole(value);
                self.bit_cast(value, dtype)
            }
            (_, Some((Intrinsic::IfThenElse, [condition, then, otherwise]))) if !condition.dtype().is_vector() => {
                self.expr(condition).choose(&self.whole(then), &self.whole(otherwise))
            }
            _ => {
                self.lanes = Some(LaneScope { index: None, inputs: Vec::new(), is_guarded: false });
                let lane = self.expr(expr);
                let scope = self.lanes.take().expect("it was opened above");
                let mut parameters = scope.index.map_or("int".into(), |index| format!("int {index}"));
                for input in &scope.inputs {
                    parameters += &format!(", {} {}", self.scalar_type(input.expr.dtype().scalar), input.lane_name);
                }
                let function = Code::atom(format!("[&]({parameters}) {{ return {lane}; }}"));
                let args = [function].into_iter().chain(scope.inputs.into_iter().map(|input| input.whole));
                self.helper(Helper::Lanewise, &format!("lanewise{shape}"), args)
            }
        }
    }

    fn wide_start(&self, tensor: &Tensor, indices: &[Expr]) -> Option<Expr> {
        contiguous_start(tensor, indices).filter(|_| !self.is_volatile(tensor))
    }

    fn scope(&mut self) -> &mut LaneScope {
        self.lanes.as_mut().expect("a lane is written inside its scope")
    }

    pub(super) fn lane_index(&mut self) -> Code {
        let index = self.scope().index.clone().unwrap_or_else(|| self.names.fresh("lane"));
        Code::atom(self.scope().index.insert(index).as_str())
    }

    /// Makes a vector an argument of the lane's function, and gives the name of its lane.
    fn input(&mut self, expr: &Expr) -> Code {
        let known = self.scope().inputs.iter().find(|input| input.expr == *expr && !expr.has_side_effects());
        if let Some(input) = known {
            return Code::atom(&input.lane_name);
        }
        let stem = expr.tensor().map_or("value", Tensor::name);
        let (lane_name, whole) = (self.names.fresh(&format!("{stem}_lane")), self.whole(expr));
        self.scope().inputs.push(Input { expr: expr.clone(), lane_name: lane_name.clone(), whole });
        Code::atom(lane_name)
    }

    /// For each lane of an access, the scalars from the tensor's data to it.
    fn offsets(&mut self, tensor: &Tensor, indices: &[Expr], lanes: u16) -> Expr {
        if !tensor.dtype.is_vector() {
            return offset_of(tensor, indices);
        }
        let start = contiguous_start(tensor, indices).unwrap_or_else(|| {
            let message = format!("`{}` holds vectors, so a vector index into it must be contiguous", tensor.name());
            self.refuse(Diagnostic::error(message).help("index it once for each vector"));
            0.into()
        });
        Expr::ramp(start, 1.into(), lanes)
    }

    pub(super) fn store_vector(&mut self, tensor: &Tensor, indices: &[Expr], value: &Expr) {
        let dtype = value.dtype();
        if let Some(start) = self.wide_start(tensor, indices) {
            let width = self.memory.access_width(tensor, &start, dtype.bytes());
            let (address, vector) = (self.address(tensor, &start), self.whole(value));
            let store = self.helper(Helper::Store, &format!("store<{}, {width}>", dtype.lanes), [address, vector]);
            return self.line(format!("{store};"));
        }
        // Both vectors are complete before the first lane is stored, since they may read what is stored.
        let values = self.saved("values", value);
        let offsets = self.offsets(tensor, indices, dtype.lanes);
        let offsets = self.saved("offsets", &offsets);
        let lane = self.names.fresh("lane");
        let [offset, value] = [offsets, values].map(|vector| Code::atom(format!("{vector}.lane[{lane}]")));
        let assignment = self.assignment(tensor, &offset, value);
        self.line("#pragma unroll");
        self.line(format!("for (int {lane} = 0; {lane} < {}; ++{lane}) {assignment};", dtype.lanes));
    }

    fn saved(&mut self, wanted: &str, vector: &Expr) -> String {
        let (value, c_type, name) = (self.whole(vector), self.c_type(vector.dtype()), self.names.fresh(wanted));
        self.line(format!("const {c_type} {name} = {value};"));
        name
    }
}
