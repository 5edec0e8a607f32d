"""A kernel around one op. Its tensors are filled and written out element by element, so no other variant takes part."""

import math
from dataclasses import dataclass

from .dice import Dice
from .launch import TEAM_SIZES, for_scope
from .source import SYNC, THREAD_AXES, Shard, block, file, guarded, joined, layout, region, tensor_type

INPUTS = 509
SPREADS = ("rows", "columns", "quads", "fragment", "warps", "planes")


@dataclass
class Tile:
    shape: list[int]
    shards: list[Shard] | None = None
    replicas: str = ""
    is_swizzled: bool = False

    def own_elements(self) -> int:
        return math.prod([n for n, stride in self.shards if isinstance(stride, int)] if self.shards else self.shape)


class Bench:
    def __init__(self, dice: Dice, scope: str, memory: str) -> None:
        self.dice, self.scope, self.memory = dice, scope, memory
        self.launch = for_scope(dice, scope, dice.one_of(1, 1, 2))
        self.team = TEAM_SIZES.get(scope, self.launch.threads)
        self.axis = THREAD_AXES[scope]
        self.before: list[str] = []
        self.after: list[str] = []
        self.tensors = self.outputs = 0

    def tensor(self, name: str, tile: Tile, dtype: str, memory: str = "") -> None:
        """The first tensor is the one that is written out."""
        memory, thread = memory or self.memory, self.launch.thread
        laid_out = layout(tile.shards, tile.replicas) if tile.shards else ""
        if tile.is_swizzled:
            laid_out = f"ComposeLayout(2, 3, 3, {layout([(math.prod(tile.shape), 1)])})"
        self.before += [f'{name} = T.alloc_buffer({tensor_type(tile.shape, dtype, laid_out)}, scope="{memory}")']
        if memory == "local":
            count = tile.own_elements()
            self.before += [f"{name}_own = {name}.{'local' if laid_out else 'view'}({count})"]
            guard, loop, element = "", f"for i in range({count})", f"{name}_own[i]"
            flat, count = f"{thread} * {count} + i", count * self.launch.threads
        else:
            count, indices = math.prod(tile.shape), "ijk"[: len(tile.shape)]
            guard, loop = f"{thread} == 0", f"for {joined(indices)} in T.grid({joined(tile.shape)})"
            element = f"{name}[{joined(indices)}]"
            flat = " + ".join(f"{index} * {math.prod(tile.shape[at + 1 :])}" for at, index in enumerate(indices))
        value = f"A[({flat} + bx + {self.tensors * 37}) % {INPUTS}] * 2"
        self.before += guarded(guard, *block(loop, [f'{element} = T.cast({value}, "{dtype}")']))
        if self.tensors == 0:
            self.outputs = count
            self.after = guarded(guard, *block(loop, [f'B[bx, {flat}] = T.cast({element}, "float32")']))
        self.tensors += 1

    def spread(self, kind: str, own: int) -> Tile:
        """A register tile over the whole team."""
        n, one, four = self.team, f"1 @ {self.axis}", f"4 @ {self.axis}"
        warp_axis = "wid_in_wg" if self.scope == "wg" else "warpid"
        warps: list[Shard] = [] if self.scope == "warp" else [(n // 32, f"1 @ {warp_axis}")]
        plane, within = self.dice.one_of((own, 1), (1, 2))
        return {
            "rows": Tile([n, own], [(n, one), (own, 1)]),
            "columns": Tile([own, n], [(own, 1), (n, one)]),
            "quads": Tile([n // 4, 4 * own], [(n // 4, four), (4, one), (own, 1)]),
            "fragment": Tile([n // 2, 4 * own], [(2, own), (n // 4, four), (own, 1), (4, one)]),
            "warps": Tile([n, own], [*warps, (32, "1 @ laneid"), (own, 1)]),
            "planes": Tile([n, 2, own], [(n, one), (2, plane), (own, within)]),
        }[kind]

    def part(self, shape: list[int], chance: float) -> list[int]:
        return [self.dice.one_of(max(1, n // 2), max(1, n - 1), 1) if self.dice.chance(chance) else n for n in shape]

    def somewhere(self, name: str, shape: list[int], extents: list[int]) -> str:
        spare = [n - extent for n, extent in zip(shape, extents, strict=True)]
        return region(name, [self.dice.one_of(0, most, self.dice.randint(0, most)) for most in spare], extents)

    def kernel(self, op: str) -> str:
        alone = self.memory == "shared" or self.dice.chance(0.15)
        guard = self.launch.one_team(self.dice, self.scope) if alone else ""
        body = [*self.launch.lines, *self.before, SYNC, *guarded(guard, op), SYNC, *self.after]
        outputs = f'B: T.Buffer(({self.launch.ctas}, {self.outputs}), "float32")'
        return file(f'A: T.Buffer(({INPUTS},), "float32"), {outputs}', body, self.launch.arch)
