"""The kinds and widths of a PTX text's memory and matrix instructions."""

import re

OPCODE = re.compile(
    r"(?:^|[;{])\s*(?:@!?%?\w+\s+)?((?:ld|ldu|st|atom|red|cp|ldmatrix|stmatrix|mma)\.[\w.:]+)([^;]*)", re.MULTILINE
)
SPACES = ("global", "shared", "shared::cluster", "local", "const", "param")


def instructions(ptx: str) -> set[str]:
    found = (describe(opcode, operands) for opcode, operands in OPCODE.findall(re.sub(r"//.*", "", ptx)))
    return {each for each in found if each}


def describe(opcode: str, operands: str) -> str | None:
    """`ld.global.v4.f32` and `ld.global.v2.b64` are both `ld.global 128`. Parameters are no memory traffic."""
    name, *modifiers = ("shared" if word == "shared::cta" else word for word in opcode.split("."))
    if name in ("ld", "ldu", "st", "atom", "red"):
        space = next((word for word in modifiers if word in SPACES), "generic")
        lanes = next((int(word[1:]) for word in modifiers if re.fullmatch(r"v\d", word)), 1)
        bits, packed = re.findall(r"\.(?:[busf]|bf)(\d+)(x2)?\b", opcode)[-1]
        return None if space == "param" else f"{name}.{space} {lanes * int(bits) * (2 if packed else 1)}"
    whole = ".".join([name, *modifiers])
    if re.match(r"cp\.async\.c[ag]\.", whole):
        return f"{whole} {int(operands.split(',')[2]) * 8}"
    return whole
