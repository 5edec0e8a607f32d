"""What the kernels that move or multiply two-dimensional tiles share."""

from .dice import Dice
from .source import file, joined, layout, tensor_type

TYPES = ["float16", "bfloat16", "int16", "float32", "int32", "uint8", "float64"]
WARPS = {"warp": 1, "wg": 4, "cta": 2}


def function(tensors: dict[str, tuple[tuple[int, ...], str]], body: list[str]) -> str:
    parameters = joined(f"{name}: T.Buffer({tensor_type(*each)})" for name, each in tensors.items())
    return file(parameters, ["T.device_entry()", *body])


def launch(warps: int) -> list[str]:
    ids = ["T.warpgroup_id([1])", "T.warp_id_in_wg([4])"] if warps == 4 else [f"T.warp_id([{warps}])"]
    return ["T.cta_id([1])", *ids, "lane = T.lane_id([32])", f"tid = T.thread_id([{32 * warps}])"]


def allocate(name: str, shape: tuple[int, ...], dtype: str, scope: str, laid_out: str = "") -> str:
    return f'{name} = T.alloc_buffer({tensor_type(shape, dtype, laid_out)}, scope="{scope}")'


def shared_layout(dice: Dice, rows: int, columns: int, kinds: list[str]) -> str:
    kind, padding = dice.choice(kinds), dice.choice([0, 8, 8, 8, 4, 2, 1])
    if kind == "padded":
        return layout([(rows, str(columns + padding)), (columns, "1")])
    if kind == "columns":
        return layout([(rows, "1"), (columns, str(rows + padding))])
    if kind == "blocks" and columns % 16 == 0:
        return layout([(rows, "8"), (columns // 8, str(8 * rows)), (8, "1")])
    if kind == "swizzled" and rows * columns % 512 == 0:
        chunk, bits = dice.one_of(3, 3, 3, 2, 1), dice.randint(1, 3)
        return f"ComposeLayout({chunk}, {bits}, 3, TileLayout(S[({rows}, {columns})]))"
    return ""


def each_element(rows: int, columns: int, threads: int, statement: str) -> list[str]:
    """Runs a statement about element `[i, j]` for a whole tile, with no tile op."""
    return [
        f"for at in range(tid, {rows * columns}, {threads}):",
        f"    i: T.let = at // {columns}",
        f"    j: T.let = at % {columns}",
        f"    {statement}",
        "T.cuda.cta_sync()",
    ]
