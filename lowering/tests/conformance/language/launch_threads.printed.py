# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((2, 64), "float32"), B: T.Buffer((2, 64), "float32")):
    bx = T.launch_thread("blockIdx.x", 2)
    tid = T.launch_thread("threadIdx.x", 64)
    B[bx, tid] = A[1 - bx, tid]
