//! Elementwise ops: all in registers, or all in shared memory.

mod formula;
mod reg;
mod smem;

use super::variant::Variant;
use tirx_ir::TileOp::{self, *};

pub(super) const VARIANTS: &[Variant] = &[reg::VARIANT, smem::VARIANT];

/// TVM gives `memset` and `minimum` no variant for CUDA.
const OPS: &[TileOp] = &[Zero, Fill, Cast, Reciprocal, Silu, Sqrt, Exp, Exp2, Log2, Add, Sub, Mul, Fdiv, Maximum, Fma];
