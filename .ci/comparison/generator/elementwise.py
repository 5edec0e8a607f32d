"""Elementwise ops × scopes × memories × types × layouts × regions and broadcasts."""

from .bench import SPREADS, Bench, Tile
from .dice import Dice
from .source import tile_op

MATH = ("sqrt", "exp", "exp2", "log2")
BINARY = ("add", "sub", "mul", "fdiv", "maximum")
OPS = ("zero", "fill", "cast", "cast", "reciprocal", "silu", "fma", *MATH, *BINARY, *BINARY[:3])
SHAPES = {"shared": [[8, 16], [4, 33], [256], [2, 4, 16], [5, 12], [16, 64]], "local": [[8], [2, 4], [3, 5]]}
SWIZZLED = [[256], [16, 64]]


class Operands:
    def __init__(self, dice: Dice, dtype: str) -> None:
        self.dice, self.dtype = dice, dtype
        self.bench = Bench(dice, dice.one_of("thread", "warp", "wg", "cta"), dice.one_of("local", "shared"))
        self.is_spread = self.bench.memory == "local" and self.bench.scope != "thread" and dice.chance(0.95)
        self.kind, self.own = dice.choice(SPREADS), dice.one_of(1, 2, 4, 8)
        self.shape = dice.choice(SHAPES[self.bench.memory])
        first = self.tile(self.kind, self.own)
        self.bench.tensor("d", first, dtype)
        self.extents = self.bench.part(first.shape, 0.1 if self.is_spread else 0.25)
        self.destination = self.bench.somewhere("d", first.shape, self.extents)

    def tile(self, kind: str, own: int) -> Tile:
        if self.is_spread:
            return self.bench.spread(kind, own)
        if len(self.shape) == 2 and self.dice.chance(0.25):
            return Tile(self.shape, [(self.shape[0], 1), (self.shape[1], self.shape[0])])
        return Tile(self.shape, is_swizzled=self.shape in SWIZZLED and self.dice.chance(0.4))

    def source(self, name: str, dtype: str = "") -> str:
        dice, memory = self.dice, self.bench.memory
        if dice.chance(0.15):
            return self.destination
        broadcasts = dice.chance(0.2)
        kind = self.kind if dice.chance(0.92) else dice.choice(SPREADS)
        tile = self.tile(kind, 1 if broadcasts and dice.chance(0.5) else self.own)
        if dice.chance(0.02):
            tile, memory = Tile(tile.shape), "shared" if memory == "local" else "local"
        other = dice.one_of("float32", "float16") if dice.chance(0.1) else self.dtype
        self.bench.tensor(name, tile, dtype or other, memory)
        extents = [min(pair) for pair in zip([*self.extents, 1, 1], tile.shape, strict=False)]
        if broadcasts:
            extents[dice.randrange(len(extents))] = 1
        return self.bench.somewhere(name, tile.shape, extents)

    def scalar(self) -> str:
        return self.dice.choice([f"T.{self.dtype}(2)"] * 6 + ["0.5"] * 3 + ["A[3] + 1.0"] * 2 + ["2"])

    def either(self, name: str) -> str:
        return self.source(name) if self.dice.chance(0.7) else self.scalar()

    def of(self, op: str) -> list[str]:
        if op == "fill":
            return [self.scalar()]
        if op == "cast":
            return [self.source("x", self.dice.one_of("float32", "float16", "bfloat16", "int32"))]
        if op in ("reciprocal", "silu", *MATH):
            arguments = [self.source("x")]
            if op in MATH and self.dice.chance(0.3):
                arguments.append(f"bias={self.either('y')}")
            if op in MATH and self.dice.chance(0.3):
                arguments.append(f"scale={self.dice.one_of(f'T.{self.dtype}(1)', '0.5', 'A[3]')}")
            return arguments
        if op in ("fma", "select"):
            last = self.either("z") if op == "fma" else "A[0] > 1.0"
            return [self.source("x"), self.either("y"), last]
        return [] if op == "zero" else [self.either("x"), self.either("y")]


def elementwise_kernel(dice: Dice) -> str:
    op = dice.one_of("minimum", "select") if dice.chance(0.02) else dice.choice(OPS)
    operands = Operands(dice, dice.choice(["float32"] * 4 + ["float16", "float16", "bfloat16", "int32", "float64"]))
    arguments = [operands.destination, *operands.of(op)]
    if dice.chance(0.05):
        arguments.append(f'dispatch="{dice.one_of("reg", "smem", "other")}"')
    return operands.bench.kernel(tile_op(operands.bench.scope, op, *arguments))
