"""A kernel to compare, and where such kernels come from."""

import ast
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
CONFORMANCE = ROOT / "lowering/tests/conformance"
Json = dict[str, Any]


@dataclass(frozen=True)
class Case:
    group: str
    path: Path

    def constant(self, name: str, default: Any) -> Any:
        """A literal that the file assigns at its top level."""
        for node in ast.parse(self.path.read_text()).body:
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name:
                return ast.literal_eval(node.value)
        return default

    @property
    def arch(self) -> str:
        return str(self.constant("ARCH", "sm_90a"))


def samples() -> list[Case]:
    return [Case("samples", path) for path in sorted(ROOT.glob("samples/kernels/*.py"))]


def conformance_cases() -> list[Case]:
    paths = sorted(CONFORMANCE.glob("*/*.py"))
    return [Case("conformance", path) for path in paths if not path.name.endswith(".printed.py")]
