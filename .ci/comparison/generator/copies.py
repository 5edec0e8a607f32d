"""Chains of copies from `A` to `B`: routes × scopes × types × layouts × regions × keywords."""

import itertools

from .dice import Dice
from .launch import Launch, for_scope
from .operands import Operand, in_memory, in_registers, tile_extents
from .source import BYTES, SYNC, file, guarded, tile_op

TYPES = ["float64", "float32", "int32", "float16", "bfloat16", "int8", "float8_e4m3fn"]
# A and B are global, s and u shared, and r is in registers.
ROUTES = ["AsB"] * 8 + ["ArB"] * 5 + ["AsruB"] * 4 + ["AB", "AsuB"]
LOAD_HINTS = [
    *('cache="nc"', 'cache="nc"', 'cache="ca"', "cache=None", 'l1_evict="L1::evict_last"', 'l1_evict="last"'),
    *('l2_evict="L2::evict_first"', 'prefetch_size="L2::128B"', "vec_len=2"),
]


def chain(launch: Launch, dtype: str, operands: list[Operand], steps: list[str]) -> str:
    """The kernel that declares the operands, and then takes the steps."""
    sizes = {f"n{each.name}": each.shape[each.symbolic] for each in operands if each.symbolic is not None}
    body = [f"{name} = T.int32()" for name in sizes]
    body += [
        f"{each.name} = T.match_buffer({each.name.lower()}, {each.type(dtype)})" for each in (operands[0], operands[-1])
    ]
    body += launch.lines
    for each in operands[1:-1]:
        body += [
            f'{each.name} = T.alloc_buffer({each.type(dtype)}, scope="{"local" if each.name == "r" else "shared"}")'
        ]
    return file("a: T.handle, b: T.handle, k: T.int32", body + steps, launch.arch, sizes | {"k": 1})


def one_vector(dice: Dice, name: str, extent: int) -> Operand:
    """The author of a forced copy promises its alignment, and breaks the promise only where a compiler can see it."""
    starts = ["0", "0", str(extent)] + [f"k * {extent}"] * (name != "r")
    start = "1" if dice.chance(0.02) else dice.choice(starts)
    if name != "r" and dice.chance(0.4):
        return Operand(name, [3, 2 * extent], [dice.one_of("0", "k", "2"), start], [1, extent])
    return Operand(name, [2 * extent], [start], [extent])


def copy_kernel(dice: Dice) -> str:
    dtype, is_forced = dice.choice([*TYPES, "float32", "float16", "float16"]), dice.chance(0.2)
    scope = "thread" if is_forced else dice.one_of("thread", "warp", "warp", "wg", "wg", "cta", "cta")
    launch, route = for_scope(dice, scope), dice.choice(ROUTES)
    if is_forced:
        bits = dice.one_of(16, 32, 64, 128, 128, 256)
        route = "ArB" if bits == 256 and dice.chance(0.8) else route
        extent = max(1, bits // 8 // BYTES[dtype]) * (2 if dice.chance(0.06) else 1)
        keywords, operands = [f'dispatch="vec_{bits}b"'], [one_vector(dice, name, extent) for name in route]
    else:
        keywords = [f'dispatch="{dice.one_of("fallback", "vec_auto", "vec_128b")}"'] * dice.chance(0.1)
        registers = in_registers(dice, "r", scope, launch.threads)
        extents = registers.extents if "r" in route else tile_extents(dice)
        operands = [registers if name == "r" else in_memory(dice, name, extents, name.islower()) for name in route]
    guard, steps = launch.one_team(dice, scope), []
    for source, destination in itertools.pairwise(operands):
        hints = [dice.choice(LOAD_HINTS)] * dice.chance(0.15 if source.name + destination.name == "Ar" else 0.02)
        steps += [
            *guarded(guard, tile_op(scope, "copy", destination.region(), source.region(), *keywords, *hints)),
            SYNC,
        ]
    return chain(launch, dtype, operands, steps)
