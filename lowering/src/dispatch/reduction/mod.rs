//! `sum`, `max` and `min`.

mod across_lanes;
mod local;
pub(super) mod operands;
mod packed;
mod shared;
mod shares;

use super::variant::Variant;
use tirx_ir::TileOp;

pub(super) const VARIANTS: &[Variant] = &[local::VARIANT, shared::VARIANT];
pub(super) const BLACKWELL_VARIANTS: &[Variant] = &[packed::ADD_SUM, packed::MAX_MIN];

const OPS: &[TileOp] = &[TileOp::Sum, TileOp::Max, TileOp::Min];
