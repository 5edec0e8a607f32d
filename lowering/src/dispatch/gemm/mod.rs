//! `mma.m16n8k*`: `gemm` on fragments in registers, by warp-wide `mma` instructions. `docs/gemm.md` lists its conditions.

mod code;
mod fragments;
mod operands;

use super::Condition;
use super::conditions::{Checked, scope_within_cta, unswizzled_layout_of, whole_team};
use super::context::DispatchContext;
use super::variant::{Refusal, Variant};
use fragments::Matrices;
use operands::Product;
use tirx_ir::{Block, TileCall, TileOp};

pub(super) const VARIANTS: &[Variant] = &[Variant {
    name: "mma.m16n8k*",
    ops: &[TileOp::Gemm],
    priority: 10,
    summary: "Each warp multiplies fragments in its registers with `mma` instructions.",
    force_only: false,
    lower,
}];

fn lower(call: &TileCall, context: &mut DispatchContext) -> Result<Block, Refusal> {
    let regions = operands::regions(call)?;
    // TVM checks only the axes that it tracks.
    if !context.intra.is_empty() {
        scope_within_cta(context)?;
        whole_team(context)?;
    }
    for region in regions {
        let replicas = unswizzled_layout_of(context, region)?.replica.len();
        let needed = format!("a layout of `{}` with no replica part", region.tensor.name());
        let condition = Condition::new("no replicas", needed, format!("{replicas} such parts"));
        context.require(replicas == 0, condition.remedy("give each warp its own fragment, and use `Tx.warp.gemm`"))?;
    }
    build(call, context).map_err(Refusal::Declined)
}

fn build(call: &TileCall, context: &mut DispatchContext) -> Checked<Block> {
    let product = Product::read(call, context)?;
    let fragments = Matrices::new(&product, context)?.deepest_fit(&product, context)?;
    let [m, n, k] = fragments.tiles();
    context.chose("instruction", format!("mma.m16n8k{}", fragments.depth), Some(fragments.limit.clone()));
    context.chose("instructions a warp", format!("{} ({m} along M, {n} along N, {k} along K)", m * n * k), None);
    context.chose("accumulator", if product.accumulates { "starts as C" } else { "starts as zero" }, None);
    code::warn_of_faults(&product, &fragments, context);
    Ok(code::code(&product, &fragments))
}
