"""`permute_layout` between two layouts of a tile."""

from .dice import Dice
from .source import layout
from .tiles import allocate, each_element, function, launch, shared_layout


def permute_kernel(dice: Dice) -> str:
    dtype = dice.choice(["float32"] * 4 + ["int32", "float16", "float64"])
    rows, columns = dice.choice([1, 2, 4, 4, 8, 8, 16, 32, 3]), dice.choice([8, 16, 32, 32, 32, 64])
    dense = layout([(rows, "1"), (columns, str(rows))])
    kinds = ["plain"] * 4 + ["padded", "columns", "blocks", "swizzled"]
    layouts = [dice.choice([dense, shared_layout(dice, rows, columns, kinds)]) for _ in range(2)]
    source = dice.choice(["X", "X", "A"])
    body = [
        *launch(1),
        allocate("X", (rows, columns), dtype, "shared", layouts[0]),
        allocate("Y", (rows, columns), dtype, "shared", layouts[1]),
        *each_element(rows, columns, 32, "X[i, j] = A[i, j]"),
        f"Tx.{dice.choice(['warp'] * 15 + ['cta'])}.permute_layout(Y[:, :], {source}[:, :])",
        *each_element(rows, columns, 32, "B[i, j] = Y[i, j]"),
    ]
    return function(dict.fromkeys("AB", ((rows, columns), dtype)), body)
