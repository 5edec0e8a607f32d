"""Reductions × scopes × memories × types × layouts × axes and regions."""

from .bench import SPREADS, Bench, Tile
from .dice import Dice
from .source import tile_op

SHAPES = {
    "shared": [[8, 16], [4, 33], [70], [2, 4, 16], [5, 12]],
    "local": [[8], [21], [4], [2, 4], [3, 5], [2, 3, 2]],
}


def plain_operands(dice: Dice, bench: Bench, dtype: str) -> list[str]:
    shape = dice.choice(SHAPES[bench.memory])
    axes, extents = sorted(dice.sample(range(len(shape)), dice.randint(1, len(shape)))), bench.part(shape, 0.2)
    kept = [extent for at, extent in enumerate(extents) if at not in axes] or [1]
    if dice.chance(0.3):
        kept = [1 if at in axes else extent for at, extent in enumerate(extents)]
    whole = [extent + dice.one_of(0, 0, 2) for extent in kept]
    bench.tensor("d", Tile(whole), "float64" if dice.chance(0.04) else dtype)
    bench.tensor("x", Tile(shape), dtype)
    axes = [3] if dice.chance(0.03) else [at - len(shape) * dice.chance(0.5) for at in axes]
    return [bench.somewhere("d", whole, kept), bench.somewhere("x", shape, extents), f"axes={tuple(axes)}"]


def destinations(bench: Bench, own: int) -> dict[str, list[tuple[Tile, tuple[int, ...]]]]:
    """For each spread of the source, the destinations that make sense, with their axes."""
    n, one, four = bench.team, f"1 @ {bench.axis}", f"4 @ {bench.axis}"
    everywhere = f" + R[{n} : {one}]"
    row, column = Tile([n], [(n, one)]), Tile([n, 1], [(n, one), (1, 1)])
    replicated = Tile([own], [(own, 1)], everywhere)
    return {
        "rows": [(row, (1,)), (column, (-1,)), (replicated, (0,)), (Tile([1], [(1, 1)], everywhere), (0, 1))],
        "columns": [(row, (0,)), (replicated, (1,))],
        "quads": [
            (Tile([n // 4, 4], [(n // 4, four), (4, one)]), (1,)),
            (Tile([n // 4], [(n // 4, four)], f" + R[4 : {one}]"), (1,)),
        ],
        "fragment": [(Tile([n // 2, 4], [(2, 1), (n // 4, four), (4, one)]), (1,))],
        "warps": [(row, (1,)), (column, (1,))],
        "planes": [
            (Tile([n, 2], [(n, one), (2, 1)]), (2,)),
            (Tile([n, own], [(n, one), (own, 1)]), (1,)),
            (Tile([n, 1, own], [(n, one), (1, 1), (own, 1)]), (1,)),
            (row, (1, 2)),
        ],
    }


def spread_operands(dice: Dice, bench: Bench, dtype: str) -> list[str]:
    kind, own = dice.choice(SPREADS), dice.one_of(1, 2, 4)
    source, (destination, axes) = bench.spread(kind, own), dice.choice(destinations(bench, own)[kind])
    bench.tensor("d", destination, dtype)
    bench.tensor("x", source, dtype)
    extents = [
        n if at - len(source.shape) not in axes and at not in axes else bench.part([n], 0.15)[0]
        for at, n in enumerate(source.shape)
    ]
    across = ["thread_reduce=True"] * dice.chance(0.4 if kind in ("quads", "fragment") else 0.1)
    return ["d", bench.somewhere("x", source.shape, extents), f"axes={axes}", *across]


def reduction_kernel(dice: Dice) -> str:
    scope = dice.one_of("thread", "thread", "warp", "warp", "warp", "wg", "wg", "cta")
    bench = Bench(dice, scope, dice.one_of("local", "local", "shared"))
    operands = plain_operands if bench.memory == "shared" or scope == "thread" else spread_operands
    arguments = operands(dice, bench, dice.choice(["float32"] * 4 + ["float16", "int32"]))
    arguments += ["accum=True"] * dice.chance(0.2)
    return bench.kernel(tile_op(scope, dice.one_of("sum", "max", "min"), *arguments))
