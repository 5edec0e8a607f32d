//! Mbarriers, named barriers and the cluster's barrier.

use crate::{Kernel, in_cta};
use insta::assert_snapshot;

/// Two warps, with `S` and the mbarriers `full` and `empty`, which expect one warp each.
fn two_warps(body: &str) -> Kernel {
    let head = r#"
        S = T.alloc_shared((32,), "int32")
        bars = T.alloc_shared((2,), "uint64")
        full = T.meta_var(bars.ptr_to([0]))
        empty = T.meta_var(bars.ptr_to([1]))
        if t < 2:
            T.ptx.mbarrier.init.shared.b64(bars.ptr_to([t]), T.uint32(32))
        T.cuda.cta_sync()"#;
    in_cta(64, "Out int32 96", &format!("{head}{body}"))
}

/// Two CTAs of one thread, with `S` and an mbarrier.
fn two_ctas(body: &str) -> Kernel {
    let head = r#"
        T.cta_id([2])
        rank = T.cta_id_in_cluster([2])
        T.thread_id([1])
        S = T.alloc_shared((2,), "int32")
        bar = T.alloc_shared((2,), "uint64")
        far: T.uint32
        wide: T.uint64"#;
    Kernel::new("Out int32 2", &format!("{head}{body}"))
}

#[test]
fn phases_alternate_between_a_consumer_and_a_producer() {
    let body = "
        for k in range(3):
            if t < 32:
                T.cuda.mbarrier_wait(full, k % 2)
                Out[k * 32 + t] = S[t]
                T.ptx.mbarrier.arrive.shared.b64(empty, T.uint32(1))
            else:
                T.cuda.mbarrier_wait(empty, (k + 1) % 2)
                S[t - 32] = -(k * 32 + t - 32)
                T.ptx.mbarrier.arrive.shared.b64(full, T.uint32(1))";
    two_warps(body).check(|at| -at);
}

#[test]
fn a_loop_can_poll_a_phase() {
    let body = "
        done: T.uint32 = 0
        if t < 32:
            while done == 0:
                T.ptx.mbarrier.try_wait.parity.shared.b64(done, full, T.uint32(0))
            Out[t] = S[t]
        else:
            S[t - 32] = 7
            T.ptx.mbarrier.arrive.shared.b64(full, T.uint32(1))";
    two_warps(body).check(|at| if at < 32 { 7 } else { at });
    assert!(two_warps(&body.replace("b64(full", "b64(empty")).failure().starts_with("Deadlock"));
}

#[test]
fn a_missing_arrival_is_a_deadlock() {
    let body = "
        if t < 31:
            T.ptx.mbarrier.arrive.shared.b64(full, T.uint32(1))
        T.cuda.mbarrier_wait(full, 0)";
    assert_snapshot!(two_warps(body).failure(), @r"
    Deadlock: deadlock: thread 0 of CTA 0 and 63 more wait for phase 0 of an mbarrier, which lacks 1 arrival
      at T.cuda.mbarrier_wait(full, 0)
    ");
}

#[test]
fn an_mbarrier_must_be_initialised() {
    assert_snapshot!(two_ctas("\n        T.cuda.mbarrier_wait(bar.ptr_to([0]), 0)").failure(), @r"
    InvalidOperand: thread 0 of CTA 0 uses an mbarrier that has not been initialised
      at T.cuda.mbarrier_wait(bar.ptr_to([0]), 0)
    ");
}

#[test]
fn a_warp_can_arrive_without_waiting() {
    let body = "
        if t < 32:
            T.ptx.bar.sync(1, 64)
            Out[t] = S[t]
            T.ptx.bar.arrive(2, 64)
        else:
            S[t - 32] = 7
            T.ptx.bar.arrive(1, 64)
            T.ptx.bar.sync(2, 64)
            Out[t] = Out[t - 32] + 1";
    two_warps(body).check(|at| [7, 8, at][at as usize / 32]);
    assert!(two_warps(&body.replace("arrive(1", "sync(3")).failure().starts_with("Deadlock"));
}

#[test]
fn a_cta_writes_and_arrives_in_another() {
    let body = r#"
        T.ptx.mbarrier.init.shared.b64(bar.ptr_to([0]), T.uint32(1))
        T.ptx.barrier.cluster.arrive()
        T.ptx.mapa.u64(wide, S.ptr_to([1]), T.uint32(1 - rank))
        T.ptx.mapa.shared__cluster.u32(far, T.cuda.cvta_generic_to_shared(bar.ptr_to([0])), T.uint32(1 - rank))
        T.ptx.barrier.cluster.wait()
        T.ptx.st.shared__cluster.b32(T.cast(wide, "uint32"), T.uint32(10 + rank))
        T.ptx.mbarrier.arrive.shared__cluster.b64(far)
        T.cuda.mbarrier_wait(bar.ptr_to([0]), 0)
        Out[rank] = S[1]"#;
    two_ctas(body).check(|at| 11 - at);
}

#[test]
fn a_mapped_pointer_makes_a_view_of_another_cta() {
    let body = r#"
        S[1] = 10 + rank
        T.cuda.cluster_sync()
        T.ptx.mapa.u64(wide, S.ptr_to([0]), T.uint32(1 - rank))
        other = T.decl_buffer((2,), "int32", T.reinterpret("handle", wide), scope="shared")
        Out[rank] = other[1]"#;
    two_ctas(body).check(|at| 11 - at);
    assert_snapshot!(two_ctas(&body.replace("1 - rank", "2")).failure(), @r"
    InvalidOperand: thread 0 of CTA 0 addresses the CTA of rank 2 in a cluster of 2
      at T.ptx.mapa.u64(wide, S.ptr_to([0]), T.uint32(2))
    ");
}
