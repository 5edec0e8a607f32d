# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(Out: T.Buffer((2, 3, 2, 2, 4, 8), "int32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    bx, by, bz = T.cta_id([2, 3, 2])
    tx, ty, tz = T.thread_id([8, 4, 2])
    Out[bz, by, bx, tz, ty, tx] = ((((bz * 10 + by) * 10 + bx) * 10 + tz) * 10 + ty) * 10 + tx
