"""Seeded kernels, valid and invalid. One that TVM accepts has no race, and its outputs show what its tile ops did."""

from collections.abc import Callable
from pathlib import Path

from ..case import Case
from .copies import copy_kernel
from .dice import Dice
from .elementwise import elementwise_kernel
from .filters import filter_kernel
from .reductions import reduction_kernel
from .tma import tma_kernel

FAMILIES: dict[str, Callable[[Dice], str]] = {
    "filters": filter_kernel,
    "copy": copy_kernel,
    "elementwise": elementwise_kernel,
    "reduction": reduction_kernel,
    "tma": tma_kernel,
}
ROTATION = [
    *("filters", "copy", "elementwise", "reduction", "tma", "gemm", "copy", "elementwise", "ldgsts", "fragments"),
    *("filters", "copy", "elementwise", "reduction", "tma", "gemm", "copy", "reduction", "dsmem", "permute"),
]


def generate(folder: Path, seed: int, count: int) -> list[Case]:
    """A kernel depends only on the seed and its index, so a short run is the start of a long one."""
    folder.mkdir(parents=True, exist_ok=True)
    cases = []
    for index in range(count):
        family = ROTATION[index % len(ROTATION)]
        if family not in FAMILIES:
            continue
        path = folder / f"{family}_{seed}_{index}.py"
        path.write_text(FAMILIES[family](Dice(f"{seed}/{index}")))
        cases.append(Case(family, path))
    return cases
