//! The code of a vector copy: flat views, and one wide access on each.

use super::operands::{Operands, memory_offset};
use super::width::is_multiple;
use crate::dispatch::context::DispatchContext;
use tirx_ir::arith::{Analyzer, simplify};
use tirx_ir::intrinsics::ptx::emit::Draft;
use tirx_ir::{
    Axis, Block, DType, Dim, ExecScope, Expr, LoopKind, MemoryScope, Range, ScalarType, ScopeBinding, Stmt, Tensor,
    TensorType, ThreadTag, Var,
};

/// In each round, every thread moves `width` elements between two offsets into the operands' memory.
pub(crate) struct Transfer<'a> {
    pub copy: Operands<'a>,
    pub round: Var,
    pub rounds: i64,
    pub width: i64,
    pub dst_offset: Expr,
    pub src_offset: Expr,
}

impl Transfer<'_> {
    /// `hints` are words for a load from global memory.
    pub fn code(&self, hints: &[&str], context: &DispatchContext) -> Block {
        self.each_round(LoopKind::Serial, context, |dst, src| self.one_round(dst, src, hints))
    }

    /// The loop around what `body` makes of one round's destination and source.
    pub fn each_round(&self, kind: LoopKind, context: &DispatchContext, body: impl Fn(Place, Place) -> Block) -> Block {
        let mut analyzer = knowing_launch(context);
        analyzer.bind_range(&self.round, &Range::new(0, self.rounds));
        let mut code = Block::new();
        let dst = (flat_view(&self.copy.dst.tensor, &mut code), analyzer.simplify(&self.dst_offset));
        let src = (flat_view(&self.copy.src.tensor, &mut code), analyzer.simplify(&self.src_offset));
        let body = body(dst, src);
        match self.rounds {
            1 => code.extend(body),
            rounds => code.push(Stmt::repeat(kind, &self.round, rounds, body)),
        }
        code
    }

    fn one_round(&self, dst: Place, src: Place, hints: &[&str]) -> Block {
        let lanes = self.width as u16;
        let whole = |to: &Place, from: &Place| {
            let vector = |place: &Place| vec![Expr::ramp(place.1.clone(), 1.into(), lanes)];
            Stmt::store(&to.0, vector(to), Expr::load(&from.0, vector(from)))
        };
        let one_by_one = |to: &Place, from: &Place| {
            let lane = Var::new("v", DType::I32);
            let element = |place: &Place| vec![&place.1 + lane.expr()];
            let store = Stmt::store(&to.0, element(to), Expr::load(&from.0, element(from)));
            Stmt::repeat(LoopKind::Unrolled, &lane, self.width, vec![store])
        };
        // An instruction takes any registers, but a vector of the IR must be aligned in a local tensor too.
        let askew = |(tensor, offset): &Place| {
            tensor.scope == MemoryScope::Local && !is_multiple(&(&tensor.elem_offset + offset), self.width)
        };
        let staging = TensorType::new(src.0.dtype, vec![self.width.into()], MemoryScope::Local);
        let staged = (Tensor::new("staged", staging), Expr::from(0));
        if !hints.is_empty() {
            let unload = if askew(&dst) { one_by_one(&dst, &staged) } else { whole(&dst, &staged) };
            return [vec![Stmt::alloc(&staged.0)], hinted_load(&staged.0, &src, self.width, hints), vec![unload]]
                .concat();
        }
        match (askew(&dst), askew(&src)) {
            (true, _) => vec![Stmt::alloc(&staged.0), whole(&staged, &src), one_by_one(&dst, &staged)],
            (_, true) => vec![Stmt::alloc(&staged.0), one_by_one(&staged, &src), whole(&dst, &staged)],
            _ => vec![whole(&dst, &src)],
        }
    }
}

/// A flat tensor and an offset into it.
pub(crate) type Place = (Tensor, Expr);

pub(crate) fn pointer((tensor, offset): &Place) -> Expr {
    Expr::address_of(tensor, vec![offset.clone()])
}

/// A load of the IR has no hints, so this one is written in PTX.
fn hinted_load(registers: &Tensor, from: &Place, width: i64, hints: &[&str]) -> Block {
    let bytes = width * registers.dtype.bytes() as i64;
    let (word, count) = match bytes {
        1 => (ScalarType::U8, 1),
        2 => (ScalarType::U16, 1),
        _ => (ScalarType::U32, bytes / 4),
    };
    let mut code = Block::new();
    let words = word_view(registers, word, &mut code);
    let vector = if count > 1 { format!(".v{count}") } else { String::new() };
    let mnemonic = format!("ld.global.{}{vector}.u{}", hints.join("."), word.bits());
    let places = (0..count).map(|at| Expr::load(&words, vec![at.into()]));
    code.push(Draft::new(mnemonic, places.chain([pointer(from)])).stmt());
    code
}

/// A thread's part of a local tensor, as the registers that an instruction takes.
pub(crate) fn word_view(tensor: &Tensor, word: ScalarType, code: &mut Block) -> Tensor {
    let (bytes, word_bytes) = (tensor.dtype.bytes() as i64, word.bytes() as i64);
    let in_words = |elements: &Expr| simplify(&(elements * bytes / word_bytes));
    let flat = TensorType::new(word.into(), vec![in_words(&tensor.storage_elements())], tensor.scope);
    let flat = TensorType { elem_offset: in_words(&tensor.elem_offset), align: tensor.align, ..flat };
    let view = Tensor::new(format!("{}_words", tensor.name()), flat);
    code.push(Stmt::decl(&view, Expr::data(tensor)));
    view
}

/// Knows the range of each hardware index.
pub(crate) fn knowing_launch(context: &DispatchContext) -> Analyzer {
    let mut analyzer = Analyzer::default();
    context.launch_params.values().for_each(|(var, extent)| analyzer.bind_range(var, &Range::new(0, extent)));
    analyzer
}

/// A tensor whose index is the offset into the memory of `tensor`.
pub(crate) fn flat_view(tensor: &Tensor, code: &mut Block) -> Tensor {
    if tensor.shape.len() == 1 && tensor.has_default_layout() {
        return tensor.clone();
    }
    let flat = TensorType::new(tensor.dtype, vec![simplify(&tensor.storage_elements())], tensor.scope);
    let flat = TensorType { elem_offset: tensor.elem_offset.clone(), align: tensor.align, ..flat };
    let view = Tensor::new(format!("{}_flat", tensor.name()), flat);
    code.push(Stmt::decl(&view, Expr::data(tensor)));
    view
}

/// Where a tensor's first element lies. TVM's vector copies count their offsets from there.
pub(crate) fn first_element(tensor: &Tensor) -> Expr {
    let Some(layout) = &tensor.layout else { return 0.into() };
    let offset = memory_offset(layout);
    layout.swizzle.map_or_else(|| offset.clone(), |swizzle| swizzle.apply(&offset))
}

/// A thread's coordinate on an axis within its CTA.
pub(crate) fn thread_coordinate(axis: Axis, context: &DispatchContext) -> Expr {
    context.scope_id(match axis {
        Axis::LaneId => ScopeBinding::WarpThread,
        Axis::TidInWg => ScopeBinding::WarpgroupThread,
        Axis::WidInWg => ScopeBinding::WarpgroupWarp,
        Axis::WarpId => ScopeBinding::CtaWarp,
        Axis::WgId => ScopeBinding::CtaWarpgroup,
        _ => return context.launch_params.get(&ThreadTag::Thread(Dim::X)).map_or(0.into(), |(var, _)| var.expr()),
    })
}

/// A thread's place in the team that does the op.
pub(crate) fn rank_in_team(context: &DispatchContext) -> Expr {
    match context.scope_kind {
        ExecScope::Cta => thread_coordinate(Axis::Tx, context),
        _ => context.thread_in_scope(),
    }
}
