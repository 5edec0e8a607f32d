//! What ends a run, and what is refused before it.

use crate::{Kernel, in_cta};
use insta::assert_snapshot;

#[test]
fn an_index_leaves_its_dimension() {
    let body = "
        Out[0, t] = 1";
    assert_snapshot!(in_cta(8, "Out int32 4 4", body).failure(), @r"
    OutOfBounds: thread 4 of CTA 0 writes `Out[0, 4]`, outside its shape [4, 4]
      at Out[0, t] = 1
    ");
}

#[test]
fn the_lowest_cta_reports() {
    let body = "
        bx, by = T.cta_id([4, 16])
        T.thread_id([1])
        Out[by] = bx";
    assert_snapshot!(Kernel::new("Out int32 4", body).failure(), @r"
    OutOfBounds: thread 0 of CTA (0, 4) writes `Out[4]`, outside its shape [4]
      at Out[by] = bx
    ");
}

#[test]
fn a_view_leaves_its_allocation() {
    let body = r#"
        small = T.alloc_shared((4,), "int32")
        view = T.decl_buffer((8,), "int32", small.data, scope="shared")
        Out[t] = view[t]"#;
    assert_snapshot!(in_cta(8, "Out int32 8", body).failure(), @r"
    OutOfBounds: thread 4 of CTA 0 reads `view[4]` at byte 16 of `small`, which has 16 bytes
      at Out[t] = view[t]
    ");
}

#[test]
fn a_region_leaves_its_tensor() {
    let body = "
        Tx.warp.copy(Out[0:32], A[t // 32 * 32 : t // 32 * 32 + 32])";
    assert_snapshot!(in_cta(64, "A int32 48, Out int32 64", body).failure(), @r"
    OutOfBounds: thread 32 of CTA 0 reads `A[32:64]`, outside its shape [48] (in `copy`)
      at Tx.warp.copy(Out[0:32], A[t // 32 * 32 : t // 32 * 32 + 32])
    ");
}

#[test]
fn regions_differ() {
    let body = "
        Tx.warp.add(Out, Out, A)";
    assert_snapshot!(in_cta(32, "A float32 4 3, Out float32 4 4", body).failure(), @r"
    InvalidOperand: thread 0 of CTA 0 pairs a [4, 4] region of `Out` with a [4, 3] region of `A` (in `add`)
      at Tx.warp.add(Out, Out, A)
    ");
}

#[test]
fn a_vector_is_misaligned() {
    let body = "
        Out[T.Ramp(t * 2, 1, 4)] = T.Broadcast(T.float32(0), 4)";
    assert_snapshot!(in_cta(2, "Out float32 8", body).failure(), @r"
    Misaligned: thread 1 of CTA 0 writes `Out[2]` at byte 8 of `Out`, but the access must be aligned to 16 bytes
      at Out[T.Ramp(t * 2, 1, 4)] = T.Broadcast(T.float32(0), 4)
    ");
}

#[test]
fn a_divisor_is_zero() {
    let body = "
        Out[t] = 9 // (t - 5)";
    assert_snapshot!(in_cta(8, "Out int32 8", body).failure(), @r"
    DivisionByZero: thread 5 of CTA 0 divides an integer by zero
      at Out[t] = 9 // (t - 5)
    ");
}

#[test]
fn an_assertion_fails() {
    let body = r#"
        assert t < 7, "too far""#;
    assert_snapshot!(in_cta(8, "Out int32 8", body).failure(), @r#"
    AssertionFailed: thread 7 of CTA 0 fails an assertion: too far
      at assert t < 7, "too far"
    "#);
}

#[test]
fn a_barrier_and_a_sync_wait_for_each_other() {
    let body = "
        if t < 16:
            T.cuda.warp_sync()
        T.cuda.cta_sync()";
    assert_snapshot!(in_cta(64, "Out int32 1", body).failure(), @r"
    Deadlock: deadlock: thread 0 of CTA 0 and 15 more wait for the lanes 0xffffffff of the warp
      at T.cuda.warp_sync()
    thread 16 of CTA 0 and 47 more wait for the rest of the CTA
      at T.cuda.cta_sync()
    ");
}

#[test]
fn every_cta_waits_for_a_flag_that_none_sets() {
    let body = "
        T.cta_id([5])
        T.thread_id([32])
        while True:
            seen: T.int32 = Flag[0]
            if seen != 0:
                break";
    assert_snapshot!(Kernel::new("Flag int32 1", body).failure(), @r"
    Deadlock: deadlock: thread 0 of CTA 0 and 31 more wait in a loop whose condition nothing changes
      at while True:
    ");
}

#[test]
fn a_cta_has_too_many_threads() {
    let body = "
        T.cta_id([1])
        T.thread_id([64, 32])";
    assert_snapshot!(Kernel::new("Out int32 1", body).failure(), @r"
    Limit: the launch has 2048 threads in a CTA; a GPU allows 1024
      at T.device_entry()
    ");
}

#[test]
fn an_allocation_is_absurd() {
    let body = r#"
        huge = T.alloc_shared((65536, 65536), "float32")"#;
    assert_snapshot!(in_cta(1, "Out int32 1", body).failure(), @r#"
    Limit: with the 17179869184 bytes of `huge`, a CTA's shared memory is over the 232448 bytes that any GPU allows
      at huge = T.alloc_shared((65536, 65536), "float32")
    "#);
}

#[test]
fn an_unknown_call_is_refused_even_if_unreached() {
    let body = "
        if Out[0] == 1:
            T.ptx.tcgen05.fence.after_thread_sync()";
    assert_snapshot!(in_cta(1, "Out int32 1", body).failure(), @r"
    Unsupported: the simulator cannot run `T.ptx.tcgen05.fence.after_thread_sync`
      at T.ptx.tcgen05.fence.after_thread_sync()
    ");
}

#[test]
fn an_unknown_tile_op_is_refused() {
    let body = r#"
        Tx.warp.reduce_negate(Out, A, reduce_op="sum")"#;
    assert_snapshot!(in_cta(32, "A float32 4, Out float32 4", body).failure(), @r#"
    Unsupported: the simulator cannot run the tile op `reduce_negate`
      at Tx.warp.reduce_negate(Out, A, reduce_op="sum")
    "#);
}
