"""Three CTAs share out ten tiles, through a compile-time helper class."""

from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx

TILES, CTAS = 10, 3


@T.meta_class
class RoundRobin:
    def __init__(self, workers):
        self.workers = workers
        self.tile = T.alloc_local((1,), "int32")

    @T.inline
    def start(self, worker):
        self.tile[0] = worker

    @T.inline
    def advance(self):
        self.tile[0] += self.workers


@T.prim_func(persistent=True)
def kernel(A: T.Buffer((TILES, 512), "float32"), B: T.Buffer((TILES, 512), "float32")):
    T.device_entry()
    bx = T.cta_id([CTAS])
    tid = T.thread_id([128])
    As = T.alloc_shared((512,), "float32")
    work = RoundRobin(CTAS)
    work.start(bx)
    while work.tile[0] < TILES:
        Tx.cta.copy(As, A[work.tile[0], :])
        T.cuda.cta_sync()
        Tx.cta.reciprocal(As, As)
        Tx.cta.copy(B[work.tile[0], :], As)
        T.cuda.cta_sync()
        work.advance()


def reference(A, B):
    return {"B": 1 / A}
