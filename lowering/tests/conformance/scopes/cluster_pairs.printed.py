# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(Out: T.Buffer((8,), "int32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    bx = T.cta_id([8])
    rank = T.cta_id_in_cluster([4], preferred=[4])
    side = T.cta_id_in_pair()
    tid = T.thread_id([32])
    if tid == 0:
        Out[bx] = rank * 10 + side
