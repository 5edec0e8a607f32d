//! The form of `local` for a source spread over a warp and a destination replicated over its lanes.

use super::operands::{Reduction, assign};
use crate::dispatch::conditions::Checked;
use crate::dispatch::context::DispatchContext;
use crate::dispatch::regions::{declare_view, element_count, repeat, share_type};
use tirx_ir::{Axis, Block, Diagnostic, Expr, Intrinsic, Layout, LayoutIter, LoopKind, Region};

pub(super) struct Plan<'a> {
    src: &'a Layout,
    dst: &'a Layout,
    /// The neighbouring lanes that are combined.
    width: i64,
    /// The source's elements in each lane.
    registers: i64,
}

impl<'a> Plan<'a> {
    /// The layouts alone select this form.
    pub fn of(src: &'a Layout, dst: &'a Layout) -> Option<Self> {
        let (source, target) = (src.canonicalize_on_cuda().ok()?, dst.canonicalize_on_cuda().ok()?);
        let on_lanes = |iter: &&LayoutIter| iter.axis == Axis::LaneId;
        let (spread, rest): (Vec<_>, Vec<_>) = source.shard.iter().partition(on_lanes);
        let replicas: Vec<_> = target.replica.iter().filter(on_lanes).collect();
        let reach =
            |iter: &&LayoutIter| Some(i128::from(iter.stride.as_int()?).abs() * i128::from(iter.extent.as_int()? - 1));
        let last_lane = spread.iter().map(reach).sum::<Option<i128>>()?;
        let count = |iters: &[&LayoutIter]| Expr::product(iters.iter().map(|iter| &iter.extent)).as_int();
        let (width, registers) = (count(&replicas)?, count(&rest)?);
        let applies = last_lane == 31 && !replicas.is_empty() && matches!(width, 1 | 2 | 4 | 8 | 16 | 32);
        applies.then_some(Self { src, dst, width, registers })
    }

    pub fn build(&self, reduction: &Reduction, context: &mut DispatchContext) -> Checked<Block> {
        reduction.dimensions(context)?;
        let mut code = Block::new();
        let mut share = |region: &Region, layout: &Layout| {
            let mut ty = share_type(&region.tensor, vec![self.registers.into()], layout);
            if !self.fits(layout) {
                ty.layout = Some(Layout::row_major(&ty.shape));
            }
            declare_view(&region.tensor, ty, &mut code)
        };
        let (src, dst) = (share(reduction.src, self.src), share(reduction.dst, self.dst));
        context.warnings.extend(self.ignored(reduction));
        context.chose("form", format!("shuffles over {} lanes", self.width), Some("the destination's replicas".into()));
        code.extend(repeat(LoopKind::Serial, "i", self.registers, |i| {
            let args = vec![Expr::load(&src, vec![i.clone()]), Expr::str(reduction.op.name()), self.width.into()];
            // A layout with no memory axis sends every index to the lane's one register.
            let at = if self.dst.storage().shard.is_empty() { 0.into() } else { i.clone() };
            vec![assign(&Expr::load(&dst, vec![at]), Expr::call(Intrinsic::WarpReduce, args))]
        }));
        Ok(code)
    }

    /// Whether each lane holds as many elements as are reduced. TVM does not check it.
    fn fits(&self, layout: &Layout) -> bool {
        layout.storage().size().is_int(self.registers)
    }

    /// What the op asks for and this form does not look at.
    fn ignored(&self, reduction: &Reduction) -> Option<Diagnostic> {
        let is_partial = |region: &Region| element_count(&region.ranges) != region.tensor.elements();
        let is_strided = |iter: &LayoutIter| iter.axis == Axis::LaneId && iter.stride.as_int() >= Some(self.width);
        let (what, help) = if !self.fits(self.src) || !self.fits(self.dst) {
            (
                "gives a result for each of a lane's elements, whatever the destination's size",
                "reduce within each lane first",
            )
        } else if reduction.accumulates {
            (
                "overwrites the destination although `accum=True`",
                "reduce into a tensor of its own, then combine the two",
            )
        } else if is_partial(reduction.src) || is_partial(reduction.dst) {
            ("reduces the whole tensors, not the regions given", "copy the region to a tensor of its own first")
        } else if self.width > 1 && self.dst.replica.iter().any(is_strided) {
            ("combines neighbouring lanes, not those that hold the replicas", "put the reduced axis on adjacent lanes")
        } else {
            return None;
        };
        Some(Diagnostic::warning(format!("in a reduction across lanes, TVM 0.27 {what}")).help(help))
    }
}
