"""Handles matched to tensors of a run-time size, a scalar, and a return value."""

import numpy as np
from tvm.script import tirx as T

SET = {"n": 700, "limit": 1.25}


@T.prim_func
def kernel(x: T.handle, y: T.handle, limit: T.float32) -> T.int32:
    T.func_attr({"tirx.noalias": True})
    n = T.int32()
    X = T.match_buffer(x, (n,), "float32")
    Y = T.match_buffer(y, (n,), "float32")
    with T.attr({"tirx.device_entry": T.bool(True)}):
        bx = T.cta_id([T.ceildiv(n, 128)])
        tid = T.thread_id([128])
        i = T.meta_var(bx * 128 + tid)
        if i < n:
            Y[i] = T.min(X[i], limit)
    return 0


def reference(X, Y, limit):
    return {"Y": np.minimum(X, limit)}
