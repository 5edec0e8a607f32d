"""`copy_async` by `cp.async`, and between the CTAs of a cluster."""

from .dice import Dice
from .source import BYTES
from .tiles import TYPES, WARPS, allocate, each_element, function, launch, shared_layout


def cp_async_kernel(dice: Dice) -> str:
    dtype, scope = dice.choice(TYPES), dice.choice(["thread", "thread", "warp", "wg", "cta", "cta"])
    warps, direct = WARPS.get(scope, 1), dice.chance(0.5 if scope == "thread" else 0.05)
    rows, columns = (
        (1, dice.choice([2, 4, 8])) if direct else (dice.choice([3, 8, 16, 32]), dice.choice([8, 24, 32, 64]))
    )
    start, slack = dice.choice([0, 0, 0, 16, 8, 4, 2, 1]), dice.choice([0, 0, 0, 16, 4, 2, 1])
    if direct:
        # The author promises the alignment.
        start, slack = start * columns, slack * columns
    shape = (rows + 2, columns + start + slack)
    keywords = ", direct=True" * direct + dice.choice([""] * 6 + [f", prefetch_size={n}" for n in (64, 128, 256, 32)])
    if dice.chance(0.3):
        keywords += f", predicate={dice.choice(['k < 1', 'k', 'True'])}" + dice.choice(["", ', fill_mode="zero"'])
    keywords += dice.choice(["", "", ', dispatch="ldgsts"'])
    laid_out = shared_layout(
        dice, rows, columns, ["plain", "plain", "padded", "padded", "columns", "blocks", "swizzled"]
    )
    op = "Tx.copy_async" if scope == "thread" else f"Tx.{scope}.copy_async"
    guard = "tid == 0" if scope == "thread" else dice.choice(["tid >= 0"] * 12 + ["lane < 16"])
    body = [
        *launch(warps),
        allocate("X", (rows, columns), dtype, "shared", laid_out),
        *each_element(rows, columns, 32 * warps, "X[i, j] = B[0, i, j]"),
        "for k in range(2):",
        f"    if {guard}:",
        f"        {op}(X[:, :], A[k : k + {rows}, {start} : {start + columns}]{keywords})",
        "    T.ptx.cp.async_.commit_group()",
        "    T.ptx.cp.async_.wait_group(0)",
        "    T.cuda.cta_sync()",
        *(f"    {line}" for line in each_element(rows, columns, 32 * warps, "B[k, i, j] = X[i, j]")),
    ]
    return function({"A": (shape, dtype), "B": ((2, rows, columns), dtype)}, body)


def cluster_copy_kernel(dice: Dice) -> str:
    dtype, rows, columns = dice.choice(TYPES), dice.choice([8, 16]), dice.choice([4, 16, 32, 64])
    kinds = ["plain"] * 4 + ["padded", "padded", "columns", "blocks", "swizzled"]
    source = shared_layout(dice, rows, columns, kinds)
    target = source if dice.chance(0.5) else shared_layout(dice, rows, columns, kinds)
    height, width = dice.choice([rows, rows, rows // 2, 1]), dice.choice([columns, columns, columns // 2])
    corners = [(dice.choice([0, rows - height]), dice.choice([0, columns - width])) for _ in range(2)]
    dst, src = (f"{i} : {i + height}, {j} : {j + width}" for i, j in corners)
    keywords = dice.choice([["mbar=done.ptr_to([0])", "remote_cta_id=1 - rank"]] * 12 + [["mbar=done.ptr_to([0])"], []])
    op = dice.choice(["Tx"] * 15 + ["Tx.warp"])
    body = [
        "T.cta_id([2])",
        "rank = T.cta_id_in_cluster([2])",
        "tid = T.thread_id([32])",
        allocate("X", (rows, columns), dtype, "shared", source),
        allocate("Y", (rows, columns), dtype, "shared", target),
        allocate("done", (1,), "uint64", "shared"),
        *each_element(rows, columns, 32, "X[i, j] = A[rank, i, j]"),
        *each_element(rows, columns, 32, "Y[i, j] = B[rank, i, j]"),
        "if tid == 0:",
        "    T.ptx.mbarrier.init.shared.b64(done.ptr_to([0]), T.uint32(1))",
        f"    T.ptx.mbarrier.arrive.expect_tx.shared.b64(done.ptr_to([0]), T.uint32({height * width * BYTES[dtype]}))",
        "T.ptx.fence.mbarrier_init.release.cluster()",
        "T.ptx.fence.proxy.async_.shared__cta()",
        "T.cuda.cluster_sync()",
        "if tid == 0:",
        f"    {op}.copy_async({', '.join([f'Y[{dst}]', f'X[{src}]', *keywords])})",
        "T.cuda.mbarrier_wait(done.ptr_to([0]), 0)",
        *each_element(rows, columns, 32, "B[rank, i, j] = Y[i, j]"),
        "T.cuda.cluster_sync()",
    ]
    return function(dict.fromkeys("AB", ((2, rows, columns), dtype)), body)
