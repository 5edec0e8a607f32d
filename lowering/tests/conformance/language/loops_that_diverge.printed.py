# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(Steps: T.Buffer((64,), "int32"), Odd: T.Buffer((64,), "int32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([64])
    n: T.int32 = tid + 1
    count: T.int32 = 0
    while n != 1:
        n = T.if_then_else(n % 2 == 0, n // 2, 3 * n + 1)
        count = count + 1
    Steps[tid] = count
    total: T.int32 = 0
    for k in range(20):
        if k > tid:
            T.break_loop()
        if k % 2 == 0:
            T.continue_loop()
        total = total + k
    Odd[tid] = total
