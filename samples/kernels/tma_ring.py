"""TMA fills two buffers in turn, each with its own mbarrier; both copies share one descriptor."""

from tvm.backend.cuda.lang.pipeline import PipelineState, TMABar
from tvm.backend.cuda.tile_primitive.tma_utils import SwizzleMode, mma_shared_layout
from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx

TILES, ROWS, COLUMNS = 5, 8, 32
TILE_BYTES = ROWS * COLUMNS * 4
LAYOUT = mma_shared_layout("float32", SwizzleMode.SWIZZLE_128B_ATOM, (2, ROWS, COLUMNS))


@T.prim_func
def kernel(A: T.Buffer((TILES * ROWS, COLUMNS), "float32"), Sum: T.Buffer((ROWS, COLUMNS), "float32")):
    T.device_entry()
    T.cta_id([1])
    tid = T.thread_id([ROWS * COLUMNS])
    pool = T.SMEMPool()
    tiles = pool.alloc((2, ROWS, COLUMNS), "float32", align=1024, layout=LAYOUT)
    landed = TMABar(pool, 2)
    pool.commit()
    landed.init(1)
    T.ptx.fence.proxy.async_.shared__cta()
    T.cuda.cta_sync()

    if tid == 0:
        landed.arrive(0, TILE_BYTES)
        Tx.copy_async(tiles[0, :, :], A[0:ROWS, :], dispatch="tma_explicit", mbar=landed.ptr_to([0]))

    turn = PipelineState(2, phase=0)
    total: T.float32 = 0
    for k in range(1, TILES + 1):
        # The next tile is on its way while this one is added.
        if tid == 0 and k < TILES:
            landed.arrive(k % 2, TILE_BYTES)
            following = A[k * ROWS : (k + 1) * ROWS, :]
            Tx.copy_async(tiles[k % 2, :, :], following, dispatch="tma_explicit", mbar=landed.ptr_to([k % 2]))
        landed.wait(turn.stage, turn.phase)
        total += tiles[turn.stage, tid // COLUMNS, tid % COLUMNS]
        turn.advance()
        T.cuda.cta_sync()
    Sum[tid // COLUMNS, tid % COLUMNS] = total


def reference(A, Sum):
    return {"Sum": A.reshape(TILES, ROWS, COLUMNS).sum(axis=0)}
