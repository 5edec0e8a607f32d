//! Loads, stores, and asynchronous copies. An unwritten `int32` reads as -1.

use crate::{Kernel, in_cta};
use insta::assert_snapshot;

/// The first thread's `steps`, with `S`, and an mbarrier `bar` that expects one arrival. `Out` then gets `S`.
fn staged(host: &str, steps: &str) -> Kernel {
    Kernel::load(&format!(
        r#"
    @T.prim_func
    def kernel(A: T.Buffer((8, 32), "int32"), Out: T.Buffer((256,), "int32")):
        m: T.let[T.TensorMap()] = T.tvm_stack_alloca("tensormap", 1)
        {host}
        T.device_entry()
        T.cta_id([1])
        T.thread_id([1])
        S = T.alloc_buffer((256,), "int32", scope="shared", align=1024)
        bars = T.alloc_shared((2,), "uint64")
        bar = T.meta_var(bars.ptr_to([0]))
        T.ptx.mbarrier.init.shared.b64(bar, T.uint32(1))
        {steps}
        for i in range(256):
            Out[i] = S[i]"#
    ))
}

fn encode(numbers: &str, options: &str) -> String {
    format!("T.tensormap_encode_tiled(m, A.data, {numbers}, descriptor_dtype='int32', rank=2, {options})")
}

fn awaited(bytes: u32, copy: &str) -> String {
    format!("{copy}; T.ptx.mbarrier.arrive.expect_tx.shared.b64(bar, T.uint32({bytes})); T.cuda.mbarrier_wait(bar, 0)")
}

fn box_at(element: u32, coordinates: &str) -> String {
    let name = "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes";
    format!("T.ptx['{name}'](S.ptr_to([{element}]), T.address_of(m), {coordinates}, bar)")
}

#[test]
fn loads_and_stores_move_bits() {
    let body = r#"
        r = T.alloc_local((2,), "uint32")
        S = T.alloc_shared((8,), "int32")
        at: T.uint32 = T.cuda.cvta_generic_to_shared(S.ptr_to([0]))
        T.ptx["ld.global.v2.u32"](r[0], r[1], A.ptr_to([2 * t]))
        T.ptx["st.shared.v2.u32"](at + T.uint32(8 * t), r[1], r[0], pred=t != 3)
        for i in range(2):
            Out[2 * t + i] = S[2 * t + i]"#;
    in_cta(4, "A int32 8, Out int32 8", body).check(|at| if at < 6 { at ^ 1 } else { -1 });
    let body = r#"
        T.ptx["ld.global.s8"](Out[t], A.ptr_to([t + 127]))"#;
    in_cta(2, "A uint8 256, Out int32 2", body).check(|at| [127, -128][at as usize]);
}

#[test]
fn an_address_must_be_in_the_instructions_space() {
    assert_snapshot!(staged("", "T.ptx.st.shared.b32(A.ptr_to([0, 0]), T.uint32(0))").failure(), @r"
    InvalidOperand: thread 0 of CTA 0 gives an address in `A` to an instruction for shared memory
      at T.ptx.st.shared.b32(A.ptr_to([0, 0]), T.uint32(0))
    ");
}

#[test]
fn only_the_groups_waited_for_have_landed() {
    let copy = |at: u32, size: &str| {
        format!("T.ptx['cp.async.cg.shared.global'](S.ptr_to([{at}]), A.ptr_to([0, {at}]), 16{size})")
    };
    let commit = "T.ptx.cp.async_.commit_group()";
    let steps = format!("{}; {commit}; {}; {commit}; {}", copy(0, ", T.uint32(9)"), copy(4, ""), copy(8, ""));
    let landed = |count| {
        move |at| {
            if at >= count {
                -1
            } else if at == 3 {
                0
            } else {
                at
            }
        }
    };
    staged("", &steps).check(landed(0));
    staged("", &format!("{steps}; T.ptx.cp.async_.wait_group(1)")).check(landed(4));
    staged("", &format!("{steps}; T.ptx.cp.async_.wait_group(0)")).check(landed(8));
    staged("", &format!("{steps}; T.ptx.cp.async_.wait_all()")).check(landed(12));
    let arrive = "T.ptx['cp.async.mbarrier.arrive.noinc.shared.b64'](bar); T.cuda.mbarrier_wait(bar, 0)";
    staged("", &format!("{steps}; {arrive}")).check(landed(12));
}

#[test]
fn a_bulk_copy_lands_at_its_mbarrier() {
    let copy = "T.ptx['cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes'](S.ptr_to([0]), A.ptr_to([1, 0]), T.uint32(32), bar)";
    staged("", copy).check(|_| -1);
    staged("", &awaited(32, copy)).check(|at| if at < 8 { 32 + at } else { -1 });
    assert_snapshot!(staged("", &awaited(48, copy).replace("; ", "\n        ")).failure(), @r"
    Deadlock: deadlock: thread 0 of CTA 0 waits for phase 0 of an mbarrier, which lacks 16 bytes
      at T.cuda.mbarrier_wait(bar, 0)
    ");
}

#[test]
fn a_box_is_zero_outside_the_tensor() {
    let expected = |at| {
        if at >= 8 {
            -1
        } else if at < 2 {
            7 * 32 + 30 + at
        } else {
            0
        }
    };
    staged(&encode("32, 8, 128, 4, 2, 1, 1", ""), &awaited(32, &box_at(0, "30, 7"))).check(expected);
}

#[test]
fn a_swizzle_permutes_the_chunks_of_each_row() {
    staged(&encode("32, 8, 128, 32, 8, 1, 1", "swizzle=3"), &awaited(1024, &box_at(0, "0, 0")))
        .check(|at| at ^ (at / 32 * 4));
}

#[test]
fn a_tensor_map_is_checked() {
    let first_line = |host: &str, steps: &str| staged(host, steps).failure().lines().next().unwrap().to_owned();
    let faults = [
        first_line("", &box_at(0, "0, 0")),
        first_line(&encode("32, 8, 100, 4, 2, 1, 1", ""), ""),
        first_line(&encode("32, 8, 128, 4, 2, 1, 1", ""), &box_at(4, "0, 0")),
        first_line(&encode("32, 9, 128, 4, 2, 1, 1", ""), &box_at(0, "0, 7")),
    ];
    assert_snapshot!(faults.join("\n"), @r"
    InvalidOperand: thread 0 of CTA 0 uses a tensor map that the host has not encoded
    InvalidOperand: a stride of a tensor map must be a multiple of 16 bytes below 2^40, not 100
    Misaligned: thread 0 of CTA 0 writes 32 bytes at byte 16 of `S`, but the access must be aligned to 128 bytes
    OutOfBounds: thread 0 of CTA 0 reads 4 bytes at byte 1024 of `A`, which has 1024 bytes
    ");
}

#[test]
fn a_box_can_be_added_to_what_the_tensor_has() {
    let host = encode("32, 8, 128, 4, 1, 1, 1", "").replace("A.data", "Out.data");
    let store = "T.ptx['cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group'](T.address_of(m), 30, 0, S.ptr_to([0]))";
    let steps = format!("{store}; T.ptx.cp.async_.bulk.commit_group(); T.ptx.cp.async_.bulk.wait_group(0); return 0");
    staged(&host, &steps).check(|at| at - i32::from(at == 30 || at == 31));
}

#[test]
fn the_tile_op_lands_at_its_wait() {
    let copy = "Tx.copy_async(S[0:32], A[1, :])";
    staged("", copy).check(|_| -1);
    staged("", &format!("{copy}; T.ptx.cp.async_.wait_all()")).check(|at| if at < 32 { 32 + at } else { -1 });
    let zeros = "Tx.copy_async(S[0:32], A[1, :], predicate=A[0, 0] == 1, fill_mode='zero'); T.ptx.cp.async_.wait_all()";
    staged("", zeros).check(|at| if at < 32 { 0 } else { -1 });
}

#[test]
fn the_tile_op_clips_as_tma_does() {
    let copy = "Tx.copy_async(S[0:8], A[0, 28:36], mbar=bar)";
    staged("", &awaited(32, copy)).check(|at| [28 + at, 0, -1][(at as usize / 4).min(2)]);
    let store = "Tx.copy_async(Out[254:258], S[0:4], use_tma_reduce='add'); return 0";
    staged("", store).check(|at| at - i32::from(at >= 254));
}

#[test]
fn a_multicast_reaches_the_ctas_of_its_mask() {
    let body = r#"
        T.cta_id([4])
        rank = T.cta_id_in_cluster([4])
        T.thread_id([1])
        S = T.alloc_shared((4,), "int32")
        bar = T.alloc_shared((2,), "uint64")
        T.ptx.mbarrier.init.shared.b64(bar.ptr_to([0]), T.uint32(1))
        T.cuda.cluster_sync()
        if rank == 0:
            Tx.copy_async(S[:], A[4:8], mbar=bar.ptr_to([0]), cta_mask=10)
        T.ptx.mbarrier.arrive.expect_tx.shared.b64(bar.ptr_to([0]), T.uint32(rank % 2 * 16))
        T.cuda.mbarrier_wait(bar.ptr_to([0]), 0)
        Out[rank] = S[rank]"#;
    Kernel::new("A int32 8, Out int32 4", body).check(|at| if at % 2 == 1 { 4 + at } else { -1 });
}
