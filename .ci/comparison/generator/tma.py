"""Kernels that move a tile by TMA: tensor shapes × regions × shared layouts × keywords."""

import math
from dataclasses import dataclass

from .dice import Dice
from .source import BYTES, file

TYPES = ["float16", "bfloat16", "float32", "float64", "int32", "uint8", "int8", "uint16", "int16"]
THREADS = 64


@dataclass
class Side:
    """A tensor, and the region of it that is copied."""

    shape: list[int]
    starts: list[str]
    extents: list[int]
    layout: str = ""

    def region(self) -> str:
        return ", ".join(f"{start} : {start} + {n}" for start, n in zip(self.starts, self.extents, strict=True))

    def element(self, flat: str) -> str:
        """The indices of the region's element at a row-major position."""
        return ", ".join(
            f"{start} + {flat} // {math.prod(self.extents[at + 1 :])} % {self.extents[at]}"
            for at, start in enumerate(self.starts)
        )


def strided(extents: list[int], order: list[int], padding: int = 0) -> str:
    """A layout whose dimensions lie in `order`, innermost first, with padding after the innermost."""
    strides, filled = [0] * len(extents), 1
    for at in order:
        strides[at] = filled
        filled = filled * extents[at] + (padding if at == order[0] else 0)
    return f", layout=TileLayout(S[{tuple(extents)} : {tuple(strides)}])"


def tile_extents(dice: Dice, size: int) -> list[int]:
    row = max(1, dice.choice([8, 16, 32, 48, 64, 64, 128, 128, 128, 256, 256, 512, 1024, 2048]) // size)
    extents = [row]
    for _ in range(dice.choice([0, 1, 1, 1, 1, 2, 2, 3, 4, 5])):
        choices = [8, 8, 16, 16, 32, 1, 3, 4, 264, 264] if len(extents) == 1 else [1, 1, 2, 2, 3]
        fitting = [n for n in choices if n * math.prod(extents) * size <= 16384]
        extents.insert(0, dice.choice(fitting))
    return extents


def global_side(dice: Dice, extents: list[int], size: int) -> Side:
    """The two CTAs get regions that do not overlap."""
    side, own = Side([], [], extents), dice.randrange(max(1, len(extents) - dice.choice([0, 1, 1])))
    for at, n in enumerate(extents):
        if at == own:
            first = dice.choice([0, 0, 0, n, 16])
            side.shape.append(2 * n + first)
            side.starts.append(f"bx * {n} + {first}")
        else:
            first, after = dice.choice([(0, 0)] * 6 + [(n, 0), (0, n), (16, 16), (0, 3)])
            side.shape.append(first + n + after)
            side.starts.append(str(first))
    inward, kind = list(range(len(extents)))[::-1], dice.random()
    if kind < 0.1:
        side.layout = strided(side.shape, inward, dice.choice([16, 32, 8]) // size)
    elif kind < 0.16:
        side.layout = strided(side.shape, inward[:1] + inward[:0:-1])
    elif kind < 0.2:
        side.layout = strided(side.shape, inward[::-1])
    elif kind < 0.28 and len(extents) > 1 and side.shape[-1] % (strip := 32 // size) == 0:
        tiled = [*side.shape[:-1], side.shape[-1] // strip, strip]
        side.layout = strided(tiled, [len(extents), *inward[1:], len(extents) - 1])
    return side


def shared_side(dice: Dice, extents: list[int], dtype: str) -> Side:
    size, kind = BYTES[dtype], dice.random()
    if dice.chance(0.3):
        extents = [n for n in extents if n > 1] or [1]
    side = Side(list(extents), ["0"] * len(extents), list(extents))
    if dice.chance(0.3):
        side = Side([2, *side.shape], [dice.choice(["1", "bx"]), *side.starts], [1, *side.extents])
    elif dice.chance(0.15):
        at = dice.randrange(len(extents))
        side.shape[at] *= 2
        side.starts[at] = str(dice.choice([0, extents[at]]))
    inward = list(range(len(side.shape)))[::-1]
    modes = [mode for mode in range(4) if side.shape[-1] * size % (16 << mode) == 0]
    if kind < 0.45 and len(extents) > 1 and side.shape[-2] % 8 == 0 and modes:
        mode = dice.choice([modes[-1], dice.choice(modes)])
        side.layout = f', layout=mma_shared_layout("{dtype}", {mode}, {tuple(side.shape)})'
    elif 0.45 <= kind < 0.5:
        side.shape[-1] += 16 // size
    elif 0.5 <= kind < 0.58:
        side.layout = strided(side.shape, inward[:1] + inward[:0:-1])
    elif 0.58 <= kind < 0.62:
        side.layout = strided(side.shape, inward[::-1])
    elif 0.62 <= kind < 0.67 and math.prod(side.shape) * size % 2048 == 0:
        chunk, bits = (16 // size).bit_length() - 1, dice.choice([1, 2, 3, 3, 4])
        plain = f"TileLayout(S[({math.prod(side.shape)},)])"
        side.layout = f", layout=ComposeLayout({chunk}, {bits}, {max(bits, 3)}, {plain})"
    return side


def keywords(dice: Dice, dtype: str, loads: bool, forced: bool) -> str:
    chosen = dice.choice([['dispatch="tma_auto"']] * 3 + [['dispatch="tma_explicit"']] + [[]] * (not forced))
    rare = [
        "prefetch_tensormap=True",
        dice.choice(['cache_hint="evict_first"', 'cache_hint="evict_last"', 'cache_hint="soon"']),
        dice.choice(['tensormap_l2_promotion="L2::256B"', "tensormap_l2_promotion=0", "tensormap_l2_promotion=4"]),
        dice.choice(['oob="zero"', 'oob="nan"']),
        dice.choice(["cta_group=1", "cta_group=2", "cta_mask=1", "mbarrier_addr=True", "vec_len=4"]),
    ]
    if not loads and dtype in ("float32", "int32", "float16"):
        rare += [dice.choice(['use_tma_reduce="add"'] + ['use_tma_reduce="max"'] * (dtype != "float32"))]
    chosen += [word for word in rare if dice.random() < (0.2 if word.startswith(("prefetch", "use_")) else 0.04)]
    return "".join(f", {word}" for word in ["mbar=bar.ptr_to([0])"] * loads + chosen)


def tma_kernel(dice: Dice) -> str:
    """A file that defines `kernel`. TVM refuses about half; a few others draw a warning, and fault when run."""
    dtype = dice.choice([*TYPES, "float16", "float16", "float32", "float32"])
    extents, loads = tile_extents(dice, BYTES[dtype]), dice.chance(0.65)
    far, near, count = global_side(dice, extents, BYTES[dtype]), shared_side(dice, extents, dtype), math.prod(extents)
    tiled, flat = f'T.Buffer({tuple(far.shape)}, "{dtype}"{far.layout})', f'T.Buffer((2, {count}), "{dtype}")'
    # TVM 0.27 ends with a segmentation fault where an earlier variant cannot slice a swizzled layout.
    cuts_tiles = "mma_shared_layout" in near.layout and near.shape[-2:] != near.extents[-2:]
    tile, far_tile, words = f"tile[{near.region()}]", far.region(), keywords(dice, dtype, loads, cuts_tiles)
    each = [
        f"for i in range({-(-count // THREADS)}):",
        f"    at: T.let = i * {THREADS} + tid",
        f"    if at < {count}:",
    ]
    publish = ["T.ptx.fence.proxy.async_.shared__cta()", "T.cuda.cta_sync()", "if tid == 0:"]
    if loads:
        body = [
            "if tid == 0:",
            "    T.ptx.mbarrier.init.shared.b64(bar.ptr_to([0]), T.uint32(1))",
            *publish,
            f"    T.ptx.mbarrier.arrive.expect_tx.shared.b64(bar.ptr_to([0]), T.uint32({count * BYTES[dtype]}))",
            f"    Tx.copy_async({tile}, A[{far_tile}]{words})",
            "T.cuda.mbarrier_wait(bar.ptr_to([0]), 0)",
            *each,
            f"        B[bx, at] = tile[{near.element('at')}]",
        ]
    else:
        body = [
            *each,
            f"        tile[{near.element('at')}] = A[bx, at]",
            *publish,
            f"    Tx.copy_async(B[{far_tile}], {tile}{words})",
            "    T.ptx.cp.async_.bulk.commit_group()",
            "    T.ptx.cp.async_.bulk.wait_group(0)",
        ]
    lines = [
        "T.device_entry()",
        "bx = T.cta_id([2])",
        *[f"T.warp_id([{THREADS // 32}])"] * (dice.chance(0.8)),
        f"tid = T.thread_id([{THREADS}])",
        "pool = T.SMEMPool()",
        f'tile = pool.alloc({tuple(near.shape)}, "{dtype}"{near.layout}, align=1024)',
        'bar = pool.alloc((1,), "uint64", align=8)',
        "pool.commit()",
        *body,
    ]
    return file(f"A: {tiled if loads else flat}, B: {flat if loads else tiled}", lines)
