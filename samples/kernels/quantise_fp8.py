"""Each thread scales eight bfloat16 values and rounds them to fp8."""

import numpy as np
from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx


@T.prim_func
def kernel(X: T.Buffer((128, 8), "bfloat16"), Q: T.Buffer((128, 8), "float8_e4m3fn")):
    T.device_entry()
    T.cta_id([1])
    tid = T.thread_id([128])
    loaded = T.alloc_local((8,), "bfloat16")
    scaled = T.alloc_local((8,), "float32")
    packed = T.alloc_local((8,), "float8_e4m3fn")
    Tx.copy(loaded, X[tid, :])
    Tx.cast(scaled, loaded)
    Tx.mul(scaled, scaled, T.float32(16))
    Tx.cast(packed, scaled)
    Tx.copy(Q[tid, :], packed)


def reference(X, Q):
    # E4M3 keeps four significant bits.
    fraction, exponent = np.frexp(X.astype(np.float32) * 16)
    return {"Q": np.ldexp(np.round(fraction * 16) / 16, exponent)}
