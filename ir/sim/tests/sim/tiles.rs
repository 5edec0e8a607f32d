//! Tile ops by their definition.

use crate::{Kernel, in_cta};

#[test]
fn an_op_is_done_once_by_those_that_arrive() {
    let body = "
        if t >= 40 and t < 70:
            Tx.cta.add(Out, Out, T.float32(10))
        T.cuda.cta_sync()
        if t % 32 >= 16:
            Tx.warp.add(Out, Out, T.float32(100))";
    in_cta(96, "Out float32 8", body).check(|at| at + 310);
}

#[test]
fn threads_that_run_ahead_join_the_right_iteration() {
    let body = "
        for i in range(3):
            Tx.cta.add(Out, Out, T.float32(1))
            if t < 32:
                Tx.cta.mul(Out, Out, T.float32(2))";
    in_cta(64, "Out float32 2", body).check(|at| at * 8 + 14);
}

#[test]
fn a_copy_falls_between_what_its_team_does_before_and_after() {
    let body = r#"
        tile = T.alloc_shared((64,), "int32")
        for i in range(T.if_then_else(t < 32, 1, 2000)):
            tile[t] = t + 1
        Tx.cta.copy(Out, tile)
        tile[t] = 0"#;
    in_cta(64, "Out int32 64", body).check(|t| t + 1);
}

#[test]
fn part_of_a_team_goes_on_while_the_rest_spin() {
    let body = "
        if t < 32:
            while Flag[0] == 0:
                T.cuda.nano_sleep(10)
        else:
            Tx.cta.copy(Out[0:3], A[1:4])
            Flag[0] = 1";
    in_cta(64, "A int32 4, Flag int32 1, Out int32 4", body).check(|at| (at + 1).min(3));
}

#[test]
fn operands_broadcast_as_in_numpy() {
    let body = "
        Tx.cta.fma(Out, Out, Column, Row)";
    in_cta(32, "Row float32 4, Column float32 3 1, Out float32 3 4", body).check(|at| at * (at / 4) + at % 4);
}

#[test]
fn a_function_takes_its_operand_scaled_and_biased() {
    let body = "
        Tx.exp2(Out, Out, bias=T.float32(1), scale=T.float32(2))";
    in_cta(1, "Out float32 4", body).check(|at| 2 << (2 * at));
}

#[test]
fn each_owner_uses_its_own_scalar() {
    let body = r#"
        x = T.alloc_buffer((32, 2), "float32", scope="local", layout=TileLayout(S[(32, 2) : (1 @ laneid, 1)]))
        Tx.warp.copy(x, A)
        Tx.warp.mul(x, x, T.cast(t, "float32"))
        Tx.warp.copy(Out[t // 32, :, :], x)"#;
    in_cta(64, "A float32 32 2, Out float32 2 32 2", body).check(|at| at % 64 * (at / 2));
}

#[test]
fn replicas_and_offsets_choose_the_owners() {
    let body = r#"
        x = T.alloc_buffer((4,), "int32", scope="local", layout=TileLayout(S[4 : 1 @ laneid] + R[2 : 8 @ laneid] + 1 @ warpid))
        x.local(1)[0] = -5
        Tx.cta.copy(x, A)
        Out[t] = x.local(1)[0]"#;
    in_cta(64, "A int32 4, Out int32 64", body).check(|t| if matches!(t, 32..36 | 40..44) { t % 4 } else { -5 });
}

#[test]
fn a_local_tensor_without_thread_axes_is_each_threads_own() {
    let body = r#"
        mine = T.alloc_local((4,), "float32")
        Tx.warp.copy(mine, A[t, :])
        Tx.sum(Out[t : t + 1], mine)"#;
    in_cta(32, "A float32 32 4, Out float32 32", body).check(|t| t * 16 + 6);
}

#[test]
fn a_reduction_can_accumulate() {
    let body = "
        Tx.warp.sum(Out, A, axes=(0, -1), accum=True)";
    in_cta(32, "A int32 2 3 2, Out int32 3", body).check(|at| at + at * 8 + 14);
}

#[test]
fn partial_results_meet_only_with_thread_reduce() {
    let body = r#"
        x = T.alloc_buffer((8, 8), "float32", scope="local", layout=TileLayout(S[(8, 4, 2) : (4 @ laneid, 1 @ laneid, 1)]))
        top = T.alloc_buffer((8, 4), "float32", scope="local", layout=TileLayout(S[(8, 4) : (4 @ laneid, 1 @ laneid)]))
        Tx.warp.copy(x, A)
        Tx.warp.max(top, x)
        Tx.warp.copy(Out[0, :, :], top)
        Tx.warp.max(top, top, thread_reduce=True)
        Tx.warp.copy(Out[1, :, :], top)"#;
    in_cta(32, "A float32 8 8, Out float32 2 8 4", body)
        .check(|at| if at < 32 { at * 2 + 1 } else { (at - 32) / 4 * 8 + 7 });
}

#[test]
fn a_layout_can_be_permuted_in_place() {
    let body = r#"
        columns = T.decl_buffer((2, 3), "int32", Out.data, layout=TileLayout(S[(2, 3) : (1, 2)]))
        Tx.warp.permute_layout(columns[:, :], Out[:, :])"#;
    in_cta(32, "Out int32 2 3", body).check(|at| [0, 3, 1, 4, 2, 5][at as usize]);
}

#[test]
fn gemm_scales_transposes_and_adds() {
    let body = "
        Tx.warp.gemm(Out, A, B, Out, transpose_A=False, transpose_B=True, alpha=2.0, beta=1.0)";
    in_cta(32, "A float16 2 3, B float16 2 3, Out float32 2 2", body).check(|at| 2 * [5, 14, 14, 50][at as usize] + at);
}

#[test]
fn gemm_without_beta_does_not_read_c() {
    let body = r#"
        unset = T.alloc_shared((2, 2), "float32")
        Tx.warp.gemm(Out, A, B, unset, transpose_A=True, transpose_B=False, alpha=1.0, beta=0.0)"#;
    in_cta(32, "A float16 3 2, B float16 3 2, Out float32 2 2", body).check(|at| [20, 26, 26, 35][at as usize]);
}

#[test]
fn a_pool_has_the_dynamic_shared_bytes() {
    let body = r#"
        T.cta_id([1])
        T.thread_id([64])
        pool = T.SMEMPool()
        first = pool.alloc((64,), "float32")
        second = pool.alloc((64,), "float32")
        pool.commit()
        Tx.cta.copy(first, Out)
        Tx.cta.fill(second, T.float32(3))
        Tx.cta.mul(second, second, first)
        Tx.cta.copy(Out, second)"#;
    Kernel::new("Out float32 64", body).check(|at| at * 3);
}
