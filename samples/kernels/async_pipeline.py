"""A ring of three shared buffers keeps two cp.async loads in flight while a third tile is used."""

from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx

TILES, TILE, STAGES, THREADS = 6, 512, 3, 128


@T.prim_func
def kernel(X: T.Buffer((TILES, TILE), "float32"), Y: T.Buffer((TILES, TILE), "float32")):
    T.device_entry()
    T.cta_id([1])
    tid = T.thread_id([THREADS])
    ring = T.alloc_shared((STAGES, TILE), "float32")
    for tile in T.unroll(STAGES - 1):
        Tx.cta.copy_async(ring[tile, :], X[tile, :], prefetch_size=128)
        T.ptx.cp.async_.commit_group()
    for tile in range(TILES):
        T.ptx.cp.async_.wait_group(STAGES - 2)
        # Everyone's part of this tile has landed, and everyone has left the buffer that is filled next.
        T.cuda.cta_sync()
        ahead = T.meta_var(tile + STAGES - 1)
        if ahead < TILES:
            Tx.cta.copy_async(ring[ahead % STAGES, :], X[ahead, :], prefetch_size=128)
        # An empty group at the end keeps the count of pending groups the same.
        T.ptx.cp.async_.commit_group()
        for part in T.unroll(TILE // THREADS):
            at = T.meta_var(part * THREADS + tid)
            Y[tile, at] = ring[tile % STAGES, at] - ring[tile % STAGES, TILE - 1 - at]


def reference(X, Y):
    return {"Y": X - X[:, ::-1]}
