"""Seeded kernels, valid and invalid. One that TVM accepts has no race, and its outputs show what its tile ops did."""

from collections.abc import Callable
from pathlib import Path

from ..case import Case
from .async_copies import cluster_copy_kernel, cp_async_kernel
from .copies import copy_kernel
from .dice import Dice
from .elementwise import elementwise_kernel
from .filters import filter_kernel
from .matrices import gemm_kernel, matrix_copy_kernel
from .permutes import permute_kernel
from .reductions import reduction_kernel
from .tma import tma_kernel

FAMILIES: dict[str, Callable[[Dice], str]] = {
    "filters": filter_kernel,
    "copy": copy_kernel,
    "elementwise": elementwise_kernel,
    "reduction": reduction_kernel,
    "tma": tma_kernel,
    "ldgsts": cp_async_kernel,
    "dsmem": cluster_copy_kernel,
    "fragments": matrix_copy_kernel,
    "gemm": gemm_kernel,
    "permute": permute_kernel,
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
        path = folder / f"{family}_{seed}_{index}.py"
        path.write_text(FAMILIES[family](Dice(f"{seed}/{index}")))
        cases.append(Case(family, path))
    return cases
