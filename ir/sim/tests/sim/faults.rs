//! What ends a run, and what is refused before it.

use crate::{Kernel, in_cta};
use insta::assert_snapshot;

#[test]
fn an_index_leaves_its_dimension() {
    let body = "
        Out[0, t] = 1";
    assert_snapshot!(in_cta(8, "Out int32 4 4", body).failure(), @"");
}

#[test]
fn the_lowest_cta_reports() {
    let body = "
        bx, by = T.cta_id([4, 16])
        T.thread_id([1])
        Out[by] = bx";
    assert_snapshot!(Kernel::new("Out int32 4", body).failure(), @"");
}

#[test]
fn a_view_leaves_its_allocation() {
    let body = r#"
        small = T.alloc_shared((4,), "int32")
        view = T.decl_buffer((8,), "int32", small.data, scope="shared")
        Out[t] = view[t]"#;
    assert_snapshot!(in_cta(8, "Out int32 8", body).failure(), @"");
}

#[test]
fn a_region_leaves_its_tensor() {
    let body = "
        Tx.warp.copy(Out[0:32], A[t // 32 * 32 : t // 32 * 32 + 32])";
    assert_snapshot!(in_cta(64, "A int32 48, Out int32 64", body).failure(), @"");
}

#[test]
fn regions_differ() {
    let body = "
        Tx.warp.add(Out, Out, A)";
    assert_snapshot!(in_cta(32, "A float32 4 3, Out float32 4 4", body).failure(), @"");
}

#[test]
fn a_vector_is_misaligned() {
    let body = "
        Out[T.Ramp(t * 2, 1, 4)] = T.Broadcast(T.float32(0), 4)";
    assert_snapshot!(in_cta(2, "Out float32 8", body).failure(), @"");
}

#[test]
fn a_divisor_is_zero() {
    let body = "
        Out[t] = 9 // (t - 5)";
    assert_snapshot!(in_cta(8, "Out int32 8", body).failure(), @"");
}

#[test]
fn an_assertion_fails() {
    let body = r#"
        assert t < 7, "too far""#;
    assert_snapshot!(in_cta(8, "Out int32 8", body).failure(), @"");
}

#[test]
fn a_barrier_and_a_sync_wait_for_each_other() {
    let body = "
        if t < 16:
            T.cuda.warp_sync()
        T.cuda.cta_sync()";
    assert_snapshot!(in_cta(64, "Out int32 1", body).failure(), @"");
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
    assert_snapshot!(Kernel::new("Flag int32 1", body).failure(), @"");
}

#[test]
fn a_cta_has_too_many_threads() {
    let body = "
        T.cta_id([1])
        T.thread_id([64, 32])";
    assert_snapshot!(Kernel::new("Out int32 1", body).failure(), @"");
}

#[test]
fn an_allocation_is_absurd() {
    let body = r#"
        huge = T.alloc_shared((65536, 65536), "float32")"#;
    assert_snapshot!(in_cta(1, "Out int32 1", body).failure(), @"");
}

#[test]
fn an_unknown_call_is_refused_even_if_unreached() {
    let body = "
        if Out[0] == 1:
            T.ptx.tcgen05.fence.after_thread_sync()";
    assert_snapshot!(in_cta(1, "Out int32 1", body).failure(), @"");
}

#[test]
fn an_unknown_tile_op_is_refused() {
    let body = r#"
        Tx.warp.reduce_negate(Out, A, reduce_op="sum")"#;
    assert_snapshot!(in_cta(32, "A float32 4, Out float32 4", body).failure(), @"");
}
