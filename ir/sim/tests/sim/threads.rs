//! Ids, exchanges, barriers and waiting.

use crate::{Kernel, in_cta};

#[test]
fn ids_follow_from_the_flat_thread() {
    let body = "
        bx = T.cta_id([2])
        x, y = T.thread_id([16, 16])
        wg = T.warpgroup_id([2])
        w = T.warp_id_in_wg([4])
        lane = T.lane_id([32])
        Out[bx, wg, w * 32 + lane] = y * 100 + x";
    Kernel::new("Out int32 2 2 128", body).check(|at| at % 256 / 16 * 100 + at % 16);
}

#[test]
fn the_ctas_of_a_cluster_meet() {
    let body = "
        cluster = T.cluster_id([2])
        rank = T.cta_id_in_cluster([4])
        side = T.cta_id_in_pair()
        bx = T.cta_id()
        T.thread_id([1])
        A[bx] = cluster * 100 + rank * 10 + side
        T.cuda.cluster_sync()
        Out[bx] = A[cluster * 4 + 3 - rank]";
    Kernel::new("A int32 8, Out int32 8", body).check(|at| at / 4 * 100 + (3 - at % 4) * 10 + (3 - at % 4) % 2);
}

#[test]
fn shuffles_stay_in_their_segments() {
    let body = "
        full = T.meta_var(T.uint32(0xFFFFFFFF))
        Out[0, t] = T.tvm_warp_shuffle(full, t, 11, 8, 32)
        Out[1, t] = T.tvm_warp_shuffle_up(full, t, 3, 8, 32)
        Out[2, t] = T.tvm_warp_shuffle_down(full, t, 3, 8, 32)
        Out[3, t] = T.tvm_warp_shuffle_xor(full, t, 9, 8, 32)";
    in_cta(32, "Out int32 4 32", body).check(|at| match (at / 32, at % 32) {
        (0, t) => t / 8 * 8 + 3,
        (1, t) if t % 8 >= 3 => t - 3,
        (2, t) if t % 8 < 5 => t + 3,
        (3, t) if t & 8 != 0 => t ^ 9,
        (_, t) => t,
    });
}

#[test]
fn lanes_in_different_branches_exchange() {
    let body = "
        if t % 2 == 0:
            Out[t] = T.tvm_warp_shuffle_xor(T.uint32(0xFFFFFFFF), t, 1, 32, 32)
        else:
            Out[t] = T.tvm_warp_shuffle_xor(T.uint32(0xFFFFFFFF), t * 10, 1, 32, 32)";
    in_cta(32, "Out int32 32", body).check(|t| if t % 2 == 0 { (t + 1) * 10 } else { t - 1 });
}

#[test]
fn lanes_come_together_after_diverging() {
    let body = "
        for i in range(t):
            Out[0, t] = T.tvm_warp_activemask()
        Out[1, t] = T.tvm_warp_activemask()";
    in_cta(8, "Out uint32 2 8", body).check(|at| {
        if at == 0 {
            0
        } else if at < 8 {
            0xff >> at << at
        } else {
            0xff
        }
    });
}

#[test]
fn votes_leave_out_missing_and_exited_lanes() {
    let body = "
        if t >= 4:
            full = T.meta_var(T.uint32(0xFFFFFFFF))
            Out[t] = T.cuda.reduce_add_sync_u32(full, T.uint32(1)) * T.uint32(1000) + T.cuda.ballot_sync(full, t % 32 == 5) + T.cuda.elect_sync()";
    in_cta(40, "Out uint32 40", body)
        .check(|t| if t < 4 { t } else { (if t < 32 { 28_032 } else { 8032 }) + i32::from(t == 4 || t == 32) });
}

#[test]
fn reductions_reach_every_thread() {
    let body = r#"
        scratch = T.alloc_shared((4,), "int32")
        Out[t] = T.cuda.cta_reduce(t, "sum", 4, scratch.data) * 1000 + T.cuda.warp_reduce(t, "max", 8)"#;
    in_cta(128, "Out int32 128", body).check(|t| 8_128_000 + (t | 7));
}

#[test]
fn a_barrier_can_count_votes() {
    let body = "
        Out[t] = T.cuda.syncthreads_or(t == 69) * 100 + T.cuda.syncthreads_and(t != 69) * 10 + T.cuda.syncthreads_and(t < 70)";
    in_cta(70, "Out int64 70", body).check(|_| 101);
}

#[test]
fn warpgroups_that_share_a_barrier_number_do_not_mix() {
    let body = r#"
        slots = T.alloc_shared((256,), "int32")
        for i in range(T.if_then_else(t % 128 >= 96, 1500, 1)):
            slots[t] = t
        T.cuda.warpgroup_sync(8)
        Out[t] = slots[t ^ 127]"#;
    in_cta(256, "Out int32 256", body).check(|t| t ^ 127);
}

#[test]
fn a_named_barrier_takes_any_four_warps() {
    let body = r#"
        slots = T.alloc_shared((256,), "int32")
        if t >= 64 and t < 192:
            slots[t] = t
            T.cuda.warpgroup_sync(1)
            Out[t] = slots[255 - t]
        T.cuda.cta_sync()"#;
    in_cta(256, "Out int32 256", body).check(|t| if (64..192).contains(&t) { 255 - t } else { t });
}

#[test]
fn lanes_take_turns_at_a_lock() {
    let body = "
        T.cta_id([3])
        T.thread_id([40])
        while T.cuda.atomic_cas(Lock.ptr_to([0]), 0, 1) != 0:
            T.cuda.nano_sleep(10)
        Out[0] = Out[0] + 1
        Lock[0] = 0";
    Kernel::new("Lock int32 1, Out int32 1", body).check(|_| 120);
}

#[test]
fn a_loop_that_counts_while_it_waits_gives_way() {
    let body = "
        tries: T.int32 = 0
        if t == 0:
            while Flag[0] == 0:
                tries += 1
            Out[0] = Flag[0]
        else:
            Flag[0] = 5";
    in_cta(2, "Flag int32 1, Out int32 1", body).check(|_| 5);
}

#[test]
fn more_ctas_than_cores_wait_for_each_other() {
    let body = "
        bx = T.cta_id([100])
        T.thread_id([1])
        T.cuda.atomic_add(Count.ptr_to([0]), 1)
        while Count[0] < 100:
            T.cuda.thread_fence()
        Out[bx] = Count[0]";
    Kernel::new("Count int32 1, Out int32 100", body).check(|_| 100);
}
