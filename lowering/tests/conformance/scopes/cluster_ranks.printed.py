# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(Out: T.Buffer((6, 2), "int32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    cluster = T.cluster_id([3])
    rank = T.cta_id_in_cluster([2])
    bx = T.cta_id()
    tid = T.thread_id([32])
    if tid == 0:
        Out[bx, 0] = cluster
        Out[bx, 1] = rank
