"""Tensor-core fragments: `ldmatrix`, `stmatrix` and `mma`."""

import math

from .dice import Dice
from .source import THREAD_AXES, Shard, layout
from .tiles import WARPS, allocate, each_element, function, launch, shared_layout


def register_strides(dice: Dice, extents: list[int], innermost: int) -> list[str]:
    """Dense strides for some dimensions, in any order, above `innermost` registers."""
    order, strides = dice.sample(range(len(extents)), len(extents)), [""] * len(extents)
    for position, at in enumerate(order):
        strides[at] = str(innermost * math.prod(extents[earlier] for earlier in order[:position]))
    return strides


def matrix_copy_kernel(dice: Dice) -> str:
    dtype, scope = dice.choice(["float16"] * 6 + ["bfloat16", "int16", "float32", "uint8"]), dice.choice(list(WARPS))
    warps, down, across = WARPS[scope], dice.choice([1, 2, 2, 3, 4]), dice.choice([1, 2, 4, 4, 6])
    axis = THREAD_AXES[scope]
    outer, inner = register_strides(dice, [down, across], 2)
    row_lanes, column_lanes = dice.choice([(4, 1)] * 9 + [(1, 8)])
    by_rows = [(warps, f"32 @ {axis}"), (down, outer), (8, f"{row_lanes} @ {axis}")]
    by_columns = [(across, inner), (4, f"{column_lanes} @ {axis}"), (2, "1")]
    rows, columns, shards = 8 * down * warps, 8 * across, by_rows + by_columns
    if dice.chance(0.3):
        rows, columns, shards = columns, rows, by_columns + by_rows
    margin = dice.choice([0, 0, 0, 8, 8, 4])
    part = dice.choice([columns] * 4 + [8]) if warps == 1 else columns
    kinds = ["plain", "padded", "columns", "blocks", "swizzled", "swizzled"]
    window, held = f":, {margin} : {margin + part}", f"r[:, {columns - part} : {columns}]"
    shape = (rows, columns + margin)
    body = [
        *launch(warps),
        allocate("X", shape, dtype, "shared", shared_layout(dice, *shape, kinds)),
        allocate("Y", shape, dtype, "shared", shared_layout(dice, *shape, kinds)),
        allocate("r", (rows, columns), dtype, "local", layout([shard for shard in shards if shard[0] > 1])),
        *each_element(*shape, 32 * warps, "X[i, j] = A[i, j]"),
        f"Tx.{scope}.copy({held}, X[{window}])",
        f"Tx.{scope}.copy(Y[{window}], {held})",
        "T.cuda.cta_sync()",
        *each_element(rows, part, 32 * warps, f"B[i, j] = Y[i, j + {margin}]"),
    ]
    return function(dict.fromkeys("AB", (shape, dtype)), body)


def fragments(dice: Dice, warps: int, axis: str, m: int, n: int, k: int) -> dict[str, list[list[Shard]]]:
    """The rows and columns of each operand, for so many blocks of 8 in each warp. The warps divide M."""
    over_warps: list[Shard] = [(warps, f"32 @ {axis}")]
    layouts: dict[str, list[list[Shard]]] = {}
    for name, down, across in [("a", m, k), ("c", m, n), ("d", m, n)]:
        outer, inner = register_strides(dice, [down, across], 2)
        layouts[name] = [
            [*over_warps, (down, outer), (8, f"4 @ {axis}")],
            [(across, inner), (4, f"1 @ {axis}"), (2, "1")],
        ]
    outer, inner = register_strides(dice, [k, n], 2)
    layouts["b"] = [[(k, outer), (4, "1 @ laneid"), (2, "1")], [(n, inner), (8, "4 @ laneid")]]
    if dice.chance(0.08):
        spoiled = dice.choice(dice.choice(list(layouts.values())))
        spoiled.reverse()
    return layouts


def gemm_kernel(dice: Dice) -> str:
    scope = dice.choice(["warp", "warp", "wg", "cta"])
    warps, axis = WARPS[scope], THREAD_AXES[scope]
    m, n, k = dice.choice([2, 2, 2, 2, 4, 4, 4, 1]), dice.randint(1, 3), dice.choice([1, 2, 2, 3, 4])
    factor = dice.choice(["float16"] * 9 + ["bfloat16"] * 5 + ["float32"])
    dtypes = dict.fromkeys("ab", factor) | dict.fromkeys("cd", dice.choice(["float32"] * 15 + ["float16"]))
    flipped = {"a": dice.chance(0.3), "b": dice.chance(0.4)}
    tensors, body = {}, launch(warps)
    for name, sides in sorted(fragments(dice, warps, axis, m, n, k).items()):
        stored = sides[::-1] if flipped.get(name) else sides
        shape = tuple(math.prod(extent for extent, _ in side) for side in stored)
        tensors[name.upper()] = (shape, dtypes[name])
        body.append(
            allocate(name, shape, dtypes[name], "local", layout([s for side in stored for s in side if s[0] > 1]))
        )
        body.append(f"Tx.{'warp' if name == 'b' else scope}.copy({name}, {name.upper()})")
    a, b, c, d = "a", "b", dice.choice("cd"), "d"
    part = dice.choice([""] * 6 + ["first", "last", "columns"])
    if part in ("first", "last") and k > 1:
        along = "0:8" if part == "first" else f"{8 * k - 8}:{8 * k}"
        a = f"a[{along}, :]" if flipped["a"] else f"a[:, {along}]"
        b = f"b[:, {along}]" if flipped["b"] else f"b[{along}, :]"
    elif part == "columns":
        b, c, d = "b[0:8, :]" if flipped["b"] else "b[:, 0:8]", f"{c}[:, 0:8]", f"d[:, {8 * n - 8}:{8 * n}]"
    alpha, beta = dice.choice(["1.0"] * 18 + ["1", "2.0"]), dice.choice(["0.0", "1.0"] * 8 + ["1", "0.5"])
    flags = f"transpose_A={flipped['a']}, transpose_B={flipped['b'] != (dice.chance(0.04))}"
    body += [
        f"if {dice.choice(['tid >= 0'] * 20 + ['lane < 16'])}:",
        f"    Tx.{scope}.gemm({d}, {a}, {b}, {c}, {flags}, alpha={alpha}, beta={beta})",
        f"Tx.{scope}.copy(D, d)",
    ]
    return function(tensors, body)
