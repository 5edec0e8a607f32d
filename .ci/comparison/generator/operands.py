"""The sides of a copy: tensors with layouts, and regions of them."""

import math
from dataclasses import dataclass

from .dice import Dice
from .source import Shard, layout, region, tensor_type


@dataclass
class Operand:
    name: str
    shape: list[int]
    starts: list[str]
    extents: list[int]
    layout: str = ""
    # A dimension whose size is known only at run time, under the name `n` + the tensor's.
    symbolic: int | None = None

    def type(self, dtype: str) -> str:
        shape = [f"n{self.name}" if at == self.symbolic else size for at, size in enumerate(self.shape)]
        return tensor_type(shape, dtype, self.layout)

    def region(self) -> str:
        return region(self.name, self.starts, self.extents)


def row_major(shape: list[int], padding: int = 0) -> list[Shard]:
    padded = [*shape[:-1], shape[-1] + padding]
    return [(size, math.prod(padded[at + 1 :])) for at, size in enumerate(shape)]


def dimension(dice: Dice, extent: int) -> tuple[int, str]:
    """A size that holds `extent`, and a start in it. `k` is a parameter that is set to 1."""
    shift = dice.one_of(1, 2, 4, 8, extent // 2)
    return dice.choice(
        [(extent, "0")] * 7
        + [(extent + dice.one_of(1, 2, 4, 8, extent), "0")] * 2
        + [(extent + shift + dice.one_of(0, 0, 4, 8), str(shift))]
        + [(2 * extent, dice.one_of(str(extent), f"k * {extent}"))]
        + [(extent + 16, f"k * {dice.one_of(1, 2, 4, 8, 16)}")]
    )


def memory_layout(dice: Dice, shape: list[int], is_shared: bool) -> str:
    kind = dice.choice(
        ["plain"] * (6 if is_shared else 14) + ["padded", "reversed", "tiled"] + ["swizzled"] * 3 * is_shared
    )
    if kind == "padded":
        return layout(row_major(shape, dice.one_of(1, 2, 4, 8)), " + 8" * dice.chance(0.2))
    if kind == "reversed":
        return layout([(size, math.prod(shape[:at])) for at, size in enumerate(shape)])
    if kind == "tiled":
        rows, strip = math.prod(shape[:-1]), dice.divisor(shape[-1])
        return layout([(rows, strip), (shape[-1] // strip, rows * strip), (strip, 1)])
    if kind == "swizzled" and math.prod(shape) % 64 == 0:
        base = layout(dice.one_of(row_major(shape), row_major([math.prod(shape)])))
        return f"ComposeLayout({dice.one_of(0, 1, 2, 3, 3, 3)}, {dice.randrange(4)}, 3, {base})"
    return ""


def in_memory(dice: Dice, name: str, extents: list[int], is_shared: bool) -> Operand:
    dimensions = [(*dimension(dice, extent), extent) for extent in extents]
    if dice.chance(0.2):
        size = dice.one_of(1, 2, 3)
        at = dice.one_of(0, 0, 0, 0, len(extents), len(extents) - 1)
        dimensions.insert(at, (size, dice.one_of("0", "k", "1") if size > 1 else "0", 1))
    shape, starts, extents = (list(column) for column in zip(*dimensions, strict=True))
    operand = Operand(name, shape, starts, extents, memory_layout(dice, shape, is_shared))
    if not is_shared and not operand.layout and dice.chance(0.12):
        operand.symbolic = dice.one_of(0, 0, len(shape) - 1)
    return operand


def thread_shards(dice: Dice, scope: str, threads: int) -> list[Shard]:
    """Every thread of the team, once."""
    orders: list[list[Shard]] = [[(8, "4 @ laneid"), (4, "1 @ laneid")], [(4, "1 @ laneid"), (8, "4 @ laneid")]]
    lanes: list[Shard] = dice.choice(orders) if dice.chance(0.4) else [(32, "1 @ laneid")]
    spreads: dict[str, list[list[Shard]]] = {
        "thread": [[]],
        "warp": [lanes],
        "wg": [[(128, "1 @ tid_in_wg")], [(4, "1 @ wid_in_wg"), *lanes], [*lanes, (4, "1 @ wid_in_wg")]],
        "cta": [[(threads, "1 @ tx")], [(threads // 32, "1 @ warpid"), *lanes]],
    }
    if threads % 128 == 0:
        spreads["cta"].append([(threads // 128, "1 @ wgid"), (128, "1 @ tid_in_wg")])
    return dice.choice(spreads[scope])


def in_registers(dice: Dice, name: str, scope: str, threads: int) -> Operand:
    own = [dice.one_of(1, 2, 3, 4, 4, 6, 8, 8, 16), *[dice.one_of(1, 2, 3, 4)] * dice.chance(0.33)]
    padding = dice.choice([0] * 6 + [1, 2, 4])
    mine = row_major(own, padding) if dice.chance(0.75) else row_major(own[::-1], padding)[::-1]
    shards = thread_shards(dice, scope, threads) + mine
    if dice.chance(0.3):
        dice.shuffle(shards)
    cut = dice.randrange(len(shards))
    shape = [math.prod(extent for extent, _ in part) for part in (shards[:cut], shards[cut:]) if part]
    operand = Operand(name, shape, ["0"] * len(shape), list(shape), layout(shards))
    if dice.chance(0.2):
        at = dice.one_of(-1, -1, 0)
        operand.extents[at] = extent = dice.divisor(shape[at])
        operand.starts[at] = str(extent * dice.randrange(shape[at] // extent))
    return operand


def tile_extents(dice: Dice) -> list[int]:
    sizes = [1, 2, 3, 4, 6, 8, 8, 12, 16, 16, 24, 32, 32, 64, 64]
    extents = [dice.choice(sizes) * 32] if dice.chance(0.15) else dice.choices(sizes, k=dice.one_of(2, 2, 2, 3))
    while math.prod(extents) > 2048:
        extents[extents.index(max(extents))] //= 4
    return extents
