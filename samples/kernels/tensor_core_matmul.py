"""Four warps multiply on the tensor cores, from swizzled shared tiles that ldmatrix reads."""

import numpy as np
from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx
from tvm.tirx.layout import ComposeLayout, S, TileLayout, laneid

M, N, K = 128, 64, 128
ROWS, DEPTH = 64, 64
# Rows of 128 bytes, whose chunks of 16 are swizzled so that ldmatrix meets no bank conflict.
SWIZZLED = ComposeLayout(3, 3, 3, TileLayout(S[(512,)]))


def fragment(down, across):
    """So many 8x8 blocks. Lane 4 * row + quad has the pair at [row, 2 * quad] of each."""
    return TileLayout(S[(down, 8, across, 4, 2) : (2, 4 @ laneid, 2 * down, 1 @ laneid, 1)])


@T.prim_func
def kernel(A: T.Buffer((M, K), "bfloat16"), W: T.Buffer((N, K), "bfloat16"), Y: T.Buffer((M, N), "float32")):
    T.device_entry()
    block = T.cta_id([M // ROWS])
    warp = T.warp_id([ROWS // 16])
    T.lane_id([32])
    As = T.alloc_buffer((ROWS, DEPTH), "bfloat16", scope="shared", layout=SWIZZLED)
    Ws = T.alloc_buffer((N, DEPTH), "bfloat16", scope="shared", layout=SWIZZLED)
    a = T.alloc_buffer((16, 16), "bfloat16", scope="local", layout=fragment(2, 2))
    w = T.alloc_buffer((N, 16), "bfloat16", scope="local", layout=fragment(N // 8, 2))
    y = T.alloc_buffer((16, N), "float32", scope="local", layout=fragment(2, N // 8))
    top, own = T.meta_var((block * ROWS, warp * 16))
    Tx.warp.zero(y)
    for step in range(K // DEPTH):
        Tx.cta.copy(As, A[top : top + ROWS, step * DEPTH : (step + 1) * DEPTH])
        Tx.cta.copy(Ws, W[:, step * DEPTH : (step + 1) * DEPTH])
        T.cuda.cta_sync()
        for k in T.unroll(DEPTH // 16):
            Tx.warp.copy(a, As[own : own + 16, k * 16 : k * 16 + 16])
            Tx.warp.copy(w, Ws[:, k * 16 : k * 16 + 16])
            Tx.warp.gemm(y, a, w, y, transpose_B=True, beta=1.0)
        T.cuda.cta_sync()
    Tx.warp.copy(Y[top + own : top + own + 16, :], y)


def reference(A, W, Y):
    return {"Y": A.astype(np.float32) @ W.astype(np.float32).T}
