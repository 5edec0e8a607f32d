"""`T.jit` fixes the sizes; the vectorize and unroll passes do the rest."""

from __future__ import annotations

from tvm.script import tirx as T


@T.jit
def series(X: T.Buffer((N,), "float32"), Y: T.Buffer((N,), "float32"), *, N: T.constexpr, TERMS: T.constexpr):
    T.device_entry()
    T.cta_id([1])
    tid = T.thread_id([N // 4])
    y = T.alloc_local((4,), "float32")
    for v in T.vectorized(4):
        y[v] = T.float32(1)
    for _term in T.unroll(TERMS - 1):
        for v in T.vectorized(4):
            y[v] = y[v] * X[tid * 4 + v] + T.float32(1)
    for v in T.vectorized(4):
        Y[tid * 4 + v] = y[v]


kernel = series.specialize(N=512, TERMS=4)


def reference(X, Y):
    return {"Y": 1 + X + X**2 + X**3}
