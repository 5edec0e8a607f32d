//! TVM's variants that this program lacks. They are listed so that no op is ever handed past one of them.

use super::variant::{Refusal, Variant};
use tirx_ir::TileOp::{self, CopyAsync, Gemm, PermuteLayout};

pub(super) const VARIANTS: &[Variant] = &[
    lacking("ldgsts", &[CopyAsync], 20, "Each thread starts `cp.async` copies from global to shared memory."),
    lacking("dsmem", &[CopyAsync], 10, "A bulk copy into the shared memory of another CTA of the cluster."),
    lacking("mma.m16n8k*", &[Gemm], 10, "Warp-wide `mma` instructions on register fragments."),
    lacking(
        "warp_xor_swizzle",
        &[PermuteLayout],
        20,
        "A warp moves the tile through registers, avoiding bank conflicts.",
    ),
];

const fn lacking(name: &'static str, ops: &'static [TileOp], priority: i32, summary: &'static str) -> Variant {
    Variant {
        name,
        ops,
        priority,
        summary,
        force_only: false,
        lower: |_, _| Err(Refusal::NotModelled("neither its conditions nor its code are implemented".into())),
    }
}
