"""A warp normalises a row, with sums in registers and then across lanes."""

import numpy as np
from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx

ROWS, WIDTH = 8, 256
SHARE = WIDTH // 32


@T.inline
def row_mean(mean, values):
    Tx.sum(mean, values)
    mean[0] = T.cuda.warp_sum(mean[0]) / WIDTH


@T.prim_func
def kernel(X: T.Buffer((ROWS, WIDTH), "float32"), Y: T.Buffer((ROWS, WIDTH), "float32")):
    T.device_entry()
    bx = T.cta_id([ROWS // 4])
    warp = T.warp_id([4])
    lane = T.lane_id([32])
    row, start = T.meta_var((bx * 4 + warp, lane * SHARE))
    x = T.alloc_local((SHARE,), "float32")
    squares = T.alloc_local((SHARE,), "float32")
    mean = T.alloc_local((1,), "float32")
    Tx.copy(x, X[row, start : start + SHARE])
    row_mean(mean, x)
    Tx.sub(x, x, mean[0])
    Tx.mul(squares, x, x)
    row_mean(mean, squares)
    Tx.mul(x, x, T.rsqrt(mean[0] + T.float32(1e-5)))
    Tx.copy(Y[row, start : start + SHARE], x)


def reference(X, Y):
    centred = X - X.mean(axis=1, keepdims=True)
    return {"Y": centred / np.sqrt(X.var(axis=1, keepdims=True) + 1e-5)}
