//! Where each pointer points and how it is aligned: what wide accesses and `__restrict__` rest on.

use rustc_hash::{FxHashMap, FxHashSet};
use tirx_ir::visit::{statements, walk_exprs};
use tirx_ir::{
    BinaryOp, DType, Expr, ExprKind, Function, Intrinsic, KernelCall, MemoryScope, Stmt, StmtKind, Tensor, TensorType,
    Var,
};

/// Alignments are counted in low zero bits. This many stands for the number zero.
const ALL_ZERO: u32 = 64;
/// The widest load or store of any GPU.
pub(super) const WIDEST_ACCESS: u32 = 32;

/// An allocation or a parameter.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Root {
    Tensor(Tensor),
    Parameter(Var),
}

#[derive(Default)]
pub(super) struct Memory {
    /// Keyed by a variable or by a tensor's `data`.
    zero_bits: FxHashMap<Expr, u32>,
    roots: FxHashMap<Expr, Root>,
    /// None stands for memory whose root is unknown.
    read: FxHashSet<Option<Root>>,
    written: FxHashSet<Option<Root>>,
}

/// Elements from a tensor's data. A vector index into a flat tensor stays as it is, with no zero added to each lane.
pub(super) fn offset_of(tensor: &Tensor, indices: &[Expr]) -> Expr {
    match indices {
        [index] if tensor.layout.is_none() && tensor.strides.is_empty() && tensor.elem_offset.is_int(0) => {
            index.clone()
        }
        _ => tensor.offset_of(indices),
    }
}

/// The alignment that an allocation is given, in bytes.
pub(super) fn allocation_alignment(tensor: &Tensor) -> u32 {
    let element = tensor.dtype.scalar.bytes() as u32;
    let asked = tensor.align.min(1 << 15).max(element).next_power_of_two();
    match tensor.scope {
        _ if tensor.is_scalar_variable() && !tensor.dtype.is_vector() => element,
        MemoryScope::Local => asked.min(WIDEST_ACCESS),
        _ => asked,
    }
}

impl Memory {
    pub fn of_host(entry: &Function) -> Self {
        let mut memory = Self::default();
        for arg in entry.args.iter().filter(|arg| arg.dtype() == DType::HANDLE) {
            let tensor = entry.tensor_of(arg);
            let zero_bits = tensor.map_or(TensorType::DEFAULT_ALIGN, allocation_alignment).trailing_zeros();
            for pointer in tensor.map(Expr::data).into_iter().chain([arg.expr()]) {
                memory.record(pointer, zero_bits, Some(Root::Parameter(arg.clone())));
            }
        }
        statements(&entry.body).for_each(|stmt| memory.learn(stmt));
        memory
    }

    pub fn of_kernel(kernel: &Function, calls: &[&KernelCall], host: &Self) -> Self {
        let mut memory = Self::default();
        for (position, arg) in kernel.args.iter().enumerate() {
            let passed = calls.iter().filter_map(|call| call.args.get(position));
            let zero_bits = passed.map(|value| host.zero_bits(value)).min().unwrap_or(0);
            for value in kernel.tensor_of(arg).map(Expr::data).into_iter().chain([arg.expr()]) {
                memory.record(value, zero_bits, Some(Root::Parameter(arg.clone())));
            }
        }
        statements(&kernel.body).for_each(|stmt| memory.learn(stmt));
        memory.find_accesses(&kernel.body);
        memory
    }

    fn record(&mut self, key: Expr, zero_bits: u32, root: Option<Root>) {
        self.roots.extend(root.map(|root| (key.clone(), root)));
        self.zero_bits.insert(key, zero_bits);
    }

    fn learn(&mut self, stmt: &Stmt) {
        match stmt.kind() {
            StmtKind::Bind { var, value } => self.record(var.expr(), self.zero_bits(value), self.root(value)),
            StmtKind::Decl { tensor, data } => self.record(Expr::data(tensor), self.zero_bits(data), self.root(data)),
            StmtKind::Alloc { tensor, .. } => {
                let zero_bits = allocation_alignment(tensor).trailing_zeros();
                self.record(Expr::data(tensor), zero_bits, Some(Root::Tensor(tensor.clone())));
            }
            StmtKind::For(each) => {
                let step = if each.extent.is_int(1) { ALL_ZERO } else { self.zero_bits(&each.step) };
                self.record(each.var.expr(), self.zero_bits(&each.min).min(step), None);
            }
            StmtKind::Launch { var, extent, .. } if extent.is_int(1) => self.record(var.expr(), ALL_ZERO, None),
            _ => {}
        }
    }

    fn find_accesses(&mut self, body: &[Stmt]) {
        let mut escaped = Vec::new();
        for stmt in statements(body) {
            if let StmtKind::Store { tensor, value, .. } = stmt.kind() {
                self.written.insert(self.root(&Expr::data(tensor)));
                escaped.push(value.clone());
            }
        }
        walk_exprs(body, &mut |node| match (node.kind(), node.as_intrinsic()) {
            (ExprKind::Load(tensor, _), _) => _ = self.read.insert(self.root(&Expr::data(tensor))),
            (_, Some((Intrinsic::AddByteOffset, _))) => {}
            // A load that is passed to an instruction may be its destination.
            (ExprKind::Call(call), None) => {
                escaped.extend(call.args.iter().map(|arg| arg.tensor().map_or_else(|| arg.clone(), Expr::data)));
            }
            _ => node.for_each_operand(&mut |operand| escaped.push(operand.clone())),
        });
        for pointer in escaped.iter().filter(|value| value.dtype() == DType::HANDLE && value.as_str().is_none()) {
            self.read.insert(self.root(pointer));
            self.written.insert(self.root(pointer));
        }
    }

    pub fn root(&self, pointer: &Expr) -> Option<Root> {
        match (pointer.kind(), pointer.as_intrinsic()) {
            (ExprKind::AddressOf(tensor, _), _) => self.root(&Expr::data(tensor)),
            (_, Some((Intrinsic::AddByteOffset, args))) => self.root(&args[0]),
            _ => self.roots.get(pointer).cloned(),
        }
    }

    /// Threads may then talk through the parameter, and `__restrict__` would let the compiler ignore their barriers.
    pub fn is_read_and_written(&self, parameter: &Var) -> bool {
        let root = Some(Root::Parameter(parameter.clone()));
        self.read.contains(&root) && self.written.contains(&root)
    }

    /// The bytes that one instruction can move, of `bytes` that start at an element offset from a tensor's data.
    pub fn access_width(&self, tensor: &Tensor, offset: &Expr, bytes: usize) -> u32 {
        let element = tensor.dtype.scalar.bytes() as u32;
        let start = self.zero_bits(&Expr::data(tensor)).min(self.zero_bits(offset) + element.trailing_zeros());
        (1 << start.min(bytes.trailing_zeros()).min(WIDEST_ACCESS.trailing_zeros())).max(element)
    }

    /// How many low bits of an integer or an address are known to be zero.
    fn zero_bits(&self, expr: &Expr) -> u32 {
        use BinaryOp::*;
        let zero_bits = match expr.kind() {
            ExprKind::Int(value) => value.trailing_zeros(),
            ExprKind::Cast(value) if value.dtype().is_integer() => self.zero_bits(value),
            ExprKind::Select(_, a, b) => self.zero_bits(a).min(self.zero_bits(b)),
            ExprKind::AddressOf(tensor, indices) => {
                let offset = self.zero_bits(&offset_of(tensor, indices)) + tensor.dtype.bytes().trailing_zeros();
                self.zero_bits(&Expr::data(tensor)).min(offset)
            }
            ExprKind::Binary(op, a, b) => {
                let (left, right) = (self.zero_bits(a), self.zero_bits(b));
                match (op, b.as_int().and_then(|constant| u32::try_from(constant).ok())) {
                    (Add | Sub | Min | Max | BitOr | BitXor | Mod | FloorMod, _) => left.min(right),
                    (Mul, _) => left + right,
                    (BitAnd, _) => left.max(right),
                    (Shl, bits) => left.saturating_add(bits.unwrap_or(0)),
                    (Shr, Some(bits)) => left.saturating_sub(bits),
                    (Div | FloorDiv, Some(divisor)) if divisor.is_power_of_two() => left.saturating_sub(right),
                    _ => 0,
                }
            }
            _ => match expr.as_intrinsic() {
                Some((Intrinsic::AddByteOffset | Intrinsic::IfThenElse, [.., a, b])) => {
                    self.zero_bits(a).min(self.zero_bits(b))
                }
                _ => self.zero_bits.get(expr).copied().unwrap_or(0),
            },
        };
        zero_bits.min(ALL_ZERO)
    }
}
