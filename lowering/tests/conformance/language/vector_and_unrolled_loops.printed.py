# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((64, 8), "float32"), B: T.Buffer((64, 8), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([64])
    for half in T.unroll(2):
        for v_1 in T.vectorized(4):
            B[tid, half * 4 + v_1] = A[tid, half * 4 + v_1] * A[tid, (1 - half) * 4 + v_1]
