//! `ldmatrix`, `stmatrix` and `mma`.

use crate::{Kernel, in_cta};
use insta::assert_snapshot;

/// `A` is 16×16 and `B` 16×8. Both are in shared memory, each element as its position modulo 7.
fn loaded(threads: u32, body: &str) -> Kernel {
    let head = r#"
        A = T.alloc_shared((16, 16), "float16")
        B = T.alloc_shared((16, 8), "float16")
        for i in range(256):
            A[i // 16, i % 16] = T.cast(i % 7, "float16")
            B[i % 128 // 8, i % 8] = T.cast(i % 128 % 7, "float16")
        a = T.alloc_local((4,), "uint32")
        b = T.alloc_local((2,), "uint32")
        T.ptx.ldmatrix.sync.aligned.m8n8.x4.shared.b16(a[0], a[1], a[2], a[3], A.ptr_to([t % 16, t // 16 * 8]))
        T.ptx.ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16(b[0], b[1], B.ptr_to([t % 16, 0]))"#;
    in_cta(threads, "Out float32 16 8", &format!("{head}{body}"))
}

#[test]
fn fragments_multiply_as_their_matrices() {
    let body = r#"
        d = T.alloc_local((4,), "float32")
        for i in range(4):
            d[i] = T.float32(0.5)
        T.ptx.mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32(
            d[0], d[1], d[2], d[3], a[0], a[1], a[2], a[3], b[0], b[1], d[0], d[1], d[2], d[3])
        for i in range(4):
            Out[t // 4 + i // 2 * 8, t % 4 * 2 + i % 2] = d[i]"#;
    let product = |at: i32| (0..16).map(|k| (at / 8 * 16 + k) % 7 * ((k * 8 + at % 8) % 7)).sum::<i32>();
    loaded(32, body).check(|at| f64::from(product(at)) + 0.5);
}

#[test]
fn storing_a_transposed_fragment_transposes_each_matrix() {
    let body = r#"
        T.ptx.stmatrix.sync.aligned.m8n8.x2.shared.b16(B.ptr_to([t % 16, 0]), b[0], b[1])
        for i in range(4):
            Out[t // 2, t % 2 * 4 + i] = T.cast(B[t // 2, t % 2 * 4 + i], "float32")"#;
    loaded(32, body).check(|at| (at / 64 * 64 + at % 8 * 8 + at / 8 % 8) % 7);
}

#[test]
fn the_whole_warp_must_take_part() {
    assert_snapshot!(loaded(16, "").failure(), @r"
    InvalidOperand: thread 0 of CTA 0 runs `ldmatrix` with 16 lanes of its warp, but it needs all 32
      at T.ptx.ldmatrix.sync.aligned.m8n8.x4.shared.b16(a[0], a[1], a[2], a[3], A.ptr_to([t % 16, t // 16 * 8]))
    ");
}
