"""Only the first CTA of each cluster copies. Clusters need sm_90."""

from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx


@T.prim_func
def kernel(A: T.Buffer((3, 256), "float16"), B: T.Buffer((3, 256), "float16")):
    T.device_entry()
    cluster = T.cluster_id([3])
    rank = T.cta_id_in_cluster([4])
    tid = T.thread_id([64])
    As = T.alloc_shared((256,), "float16")
    if rank == 0:
        Tx.cta.copy(As, A[cluster, :])
        T.cuda.cta_sync()
        Tx.cta.copy(B[cluster, :], As)


def reference(A, B):
    return {"B": A}
