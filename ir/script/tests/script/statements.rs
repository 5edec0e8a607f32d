//! What the statements of a kernel build.

use crate::{kernel, module};
use insta::assert_snapshot;
use tirx_ir::{Source, print};

/// The printed statements of `body`, in a kernel that follows `setup`.
#[track_caller]
fn check(setup: &str, body: &str) -> String {
    let text = print::module(&module(&format!("{setup}\n{}", kernel(body)))).text();
    text.split_once("T.thread_id([32])\n").unwrap().1.lines().map(|line| format!("{}\n", &line[4..])).collect()
}

#[test]
fn assignment_makes_a_register_unless_told_otherwise() {
    let body =
        "x = t + 1\nx += 0.5\nrow = T.meta_var(t // 4)\ny: T.let = row * 2\np = A.ptr_to([row, y])\nacc: T.f16[4]";
    assert_snapshot!(check("", body), @r#"
    x: T.int32 = t + 1
    x = T.Cast("int32", T.Cast("float32", x) + T.float32(0.5))
    y: T.let[T.int32] = t // 4 * 2
    p: T.let[T.handle("float32", "global")] = T.address_of(A[t // 4, y])
    acc = T.alloc_local((4,), "float16")
    "#);
}

#[test]
fn python_conditions_are_decided_and_the_others_built() {
    let body = "if WIDE:\n    N[0] = 1\nelif 0 < t < 5 or not WIDE and t == 9:\n    N[0] = 2 if t > 1 else 3\nelse:\n    N[0] = -t";
    assert_snapshot!(check("WIDE = False", body), @r#"
    if 0 < t and t < 5 or t == 9:
        N[0] = T.if_then_else(t > 1, 2, 3)
    else:
        N[0] = t * -1
    "#);
}

#[test]
fn loops() {
    let body = "for i, j in T.grid(2, (1, 3)):\n    for k in T.serial(t, 32, step=4, unroll=False):\n        break\n\
        for v in T.vectorized(4):\n    while N[v] > 0:\n        continue";
    assert_snapshot!(check("", body), @r#"
    for i in range(2):
        for j in range(1, 4):
            for k in T.serial(t, t + (32 - t), step=4, annotations={"disable_unroll": True}):
                break
    for v in T.vectorized(4):
        while N[v] > 0:
            continue
    "#);
}

#[test]
fn inline_functions_recurse_at_compile_time_and_share_variables() {
    let body =
        "total = 0\n@T.inline\ndef add(n):\n    if n > 0:\n        total = total + N[n]\n        add(n - 1)\nadd(2)";
    assert_snapshot!(check("", body), @r#"
    total: T.int32 = 0
    total = total + N[2]
    total = total + N[1]
    "#);
}

#[test]
fn inlined_statements_know_their_call_sites() {
    let text = format!(
        "@T.inline\ndef inner(B):\n    B[0] = 1\n@T.inline\ndef outer(B):\n    inner(B)\n{}",
        kernel("outer(N)")
    );
    let (module, source) = (module(&text), Source::new("", &text));
    let span = module.statements().last().unwrap().span().unwrap();
    let places: Vec<_> = span.call_sites().iter().chain([&span.written]).map(|&span| source.slice(span)).collect();
    assert_eq!(places, ["outer(N)", "inner(B)", "B[0] = 1"]);
}

#[test]
fn a_meta_class_owns_tensors_named_after_its_object() {
    let class = "@T.meta_class\nclass Ring:\n    def __init__(self, depth):\n        self.slots = T.alloc_shared((depth,))\n        \
        self.at = T.local_scalar('int32')\n    @T.inline\n    def push(self, x):\n        self.slots[self.at] = x\n        self.at += 1";
    assert_snapshot!(check(class, "ring = Ring(4)\nring.at = 0\nring.push(A[0, t])"), @r#"
    ring_slots = T.alloc_shared((4,), "float32")
    ring_at: T.int32 = 0
    ring_slots[ring_at] = A[0, t]
    ring_at = ring_at + 1
    "#);
}

#[test]
fn tile_ops_fill_their_defaults() {
    let body = "Tx.warp.exp(A[1])\nT.wg.sum(N[0:1], N)\nT.tile.gemm(A, A, A, A)\nTx.copy(src=A[t:t + 2], dst=A[:2], dispatch='x', vec=4)";
    assert_snapshot!(check("", body), @r#"
    T.warp.exp(A[1, 0:32], A[1, 0:32])
    T.wg.sum(N[0:1], N[0:32], axes=[-1], accum=False)
    T.tile.gemm(A[0:8, 0:32], A[0:8, 0:32], A[0:8, 0:32], A[0:8, 0:32], transpose_A=False, transpose_B=False, alpha=T.float32(1.0), beta=T.float32(0.0))
    T.tile.copy(A[0:2, 0:32], A[t:t + 2, 0:32], dispatch="x", vec=4)
    "#);
}

#[test]
fn layouts() {
    let imports =
        "from tvm.tirx.layout import *\nfrom tvm.backend.cuda.tile_primitive.tma_utils import mma_shared_layout";
    let body = "a = T.alloc_local((32, 2), layout=TileLayout(S[(32, 2):(1 @ laneid, 1)] + R[2:1 @ warpid] + 2 @ warpid))\n\
        b = T.alloc_shared((16, 128), 'float16', layout=mma_shared_layout('float16', 3, (16, 128)))\nc = a.local()";
    assert_snapshot!(check(imports, body), @r#"
    a = T.alloc_local((32, 2), "float32", layout=T.TileLayout(T.S[(32, 2):(1 @ Axis.laneid, 1)] + T.R[2:1 @ Axis.warpid] + 2 @ Axis.warpid))
    b = T.alloc_shared((16, 128), "float16", layout=T.ComposeLayout(3, 3, 3, T.TileLayout(T.S[(16, 2, 64):(64, 1024, 1)])))
    c = T.decl_buffer((2,), "float32", data=a.data, scope="local")
    "#);
}

#[test]
fn views() {
    let body = "a = A.permute(1, 0)\nb = A.sub[t, 4:8]\nc = N.view('uint8')\nTx.zero(A.chunk((2, None))[t])";
    assert_snapshot!(check("", body), @r#"
    a = T.decl_buffer((32, 8), "float32", data=A.data, layout=T.TileLayout(T.S[(32, 8):(1, 32)]))
    A_view = T.decl_buffer((32,), "float32", data=A.data, elem_offset=t * 32)
    b = T.decl_buffer((4,), "float32", data=A_view.data, elem_offset=t * 32 + 4)
    c = T.decl_buffer((128,), "uint8", data=N.data, layout=T.TileLayout(T.S[(32, 4):(4, 1)]))
    T.tile.zero(A[t * 4:t * 4 + 4, 0:32], A[t * 4:t * 4 + 4, 0:32])
    "#);
}

#[test]
fn a_pool_aligns_its_tensors() {
    let body = "pool = T.SMEMPool()\na = pool.alloc((3,), 'uint8')\nb = pool.alloc((4,), align=16)\npool.commit()";
    assert_snapshot!(check("", body), @r#"
    pool_buf = T.alloc_buffer((0,), "uint8", scope="shared.dyn")
    a = T.decl_buffer((3,), "uint8", data=pool_buf.data, scope="shared.dyn")
    b = T.decl_buffer((4,), "float32", data=pool_buf.data, elem_offset=4, scope="shared.dyn", align=16)
    T.attr({"tirx.dyn_smem_bytes": T.int64(32)})
    T.evaluate(0)
    "#);
}

#[test]
fn calls_outside_the_table_are_opaque_under_one_name() {
    let body = "T.ptx.tcgen05.fence__before_thread_sync()\nT.ptx['tcgen05.fence::before_thread_sync']()\n\
        T.ptx.tcgen05('fence::before_thread_sync', '', '')\nN[0] = T.cuda.func_call('f', t, return_type='int32') + T.cuda.warp_sum(t, width=8)";
    assert_snapshot!(check("", body), @r#"
    T.ptx["tcgen05.fence::before_thread_sync"]()
    T.ptx["tcgen05.fence::before_thread_sync"]()
    T.ptx["tcgen05.fence::before_thread_sync"]()
    N[0] = T.cuda.func_call("f", t, return_type="int32") + T.cuda.warp_reduce(t, "sum", 8)
    "#);
}
