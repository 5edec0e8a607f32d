"""Scope shapes × conditions: what dispatch believes of the threads that reach an op."""

from .dice import Dice
from .launch import TEAM_SIZES, Launch, cta, grid
from .source import SYNC, block, file, guarded, tile_op

ROW = 128


def comparison(dice: Dice, name: str, extent: int) -> str:
    bound, relation = dice.randrange(extent + 1), dice.one_of("==", "==", "<", "<=", ">", ">=", ">=", "!=")
    if extent > 32 and dice.chance(0.6):
        bound -= bound % 32
    plain = f"{name} {relation} {bound}"
    forms = {
        plain: 50,
        f"{bound} {relation} {name}": 7,
        f"({name} >= {bound} and {name} < {bound + dice.one_of(1, 2, 4, 32, 64)})": 13,
        f"{dice.one_of(f'{name} - 1', f'{extent} - {name}', f'{name} + 2')} {relation} {bound}": 6,
        f"{name} % {dice.one_of(2, 3, 4)} == {dice.one_of(0, 1, 2)}": 11,
        dice.one_of(f"{name} // 2 == 0", "A[0] > 1.0", f"(not ({name} < {bound}))"): 3,
        f"T.filter({name}, {plain})": 4,
    }
    return dice.choices(list(forms), list(forms.values()))[0]


def condition(dice: Dice, launch: Launch, team: int) -> str:
    """A condition that has one value in every thread of a team of that size."""
    ids = [(name, extent) for name, (extent, shared_by) in launch.ids.items() if shared_by % team == 0]
    first, second, third = (comparison(dice, *dice.choice(ids)) for _ in range(3))
    both = f"{first} and {second}"
    return dice.choices(
        [first, both, f"{both} and {third}", f"({first}) & ({second})", f"{first} or {second}"], [50, 20, 10, 7, 4]
    )[0]


def election(dice: Dice, launch: Launch) -> str:
    elected, other = "T.cuda.elect_sync()", condition(dice, launch, 1)
    filtered = f"T.filter({dice.choice(list(launch.ids))}, {elected})"
    return dice.one_of(elected, f"{elected} != 0", filtered, f"{elected} != 0 and ({other})", f"({other}) & {elected}")


def marks(dice: Dice, launch: Launch, bit: int) -> list[str]:
    """Nested conditions around ops that set bits of each thread's `x`."""
    conditions = [condition(dice, launch, 1) for _ in range(dice.one_of(1, 1, 2, 3))]
    # All of a warp must take part in an election, so it comes first.
    if launch.arch == "sm_90a" and launch.threads % 32 == 0 and dice.chance(0.15):
        conditions[0] = election(dice, launch)
    lines = guarded(conditions.pop(), f"Tx.add(x, x, T.int32({1 << bit}))")
    if dice.chance(0.2):
        lines += block("else", [f"Tx.add(x, x, T.int32({2 << bit}))"])
    for outer in reversed(conditions):
        lines = guarded(outer, *lines)
    return lines


def team_op(dice: Dice, launch: Launch) -> list[str]:
    """An op on each team's own row of `rows`. Part of a team reaches it only where dispatch can see that."""
    scopes = [scope for scope, name in (("warp", "w"), ("wg", "wg")) if name in launch.ids]
    scope = "cluster" if dice.chance(0.03) else dice.choice([*scopes, "cta"])
    row = f"rows[{ {'warp': 'w', 'wg': 'wg'}.get(scope, '0') }, :]"
    op = dice.one_of(tile_op(scope, "copy", row, "A[:]"), tile_op(scope, "fill", row, "T.float32(7)"))
    lines = guarded(condition(dice, launch, TEAM_SIZES.get(scope, 1 << 10)), op)
    if "w" in launch.ids and dice.chance(0.35):
        name = dice.one_of("w", "w", "lane")
        first = dice.randrange(launch.ids[name][0])
        lines = guarded(f"{name} >= {first} and {name} < {first + dice.one_of(1, 2, 4)}", *lines)
    return lines


def filter_kernel(dice: Dice) -> str:
    launch = Launch()
    grid(dice, launch)
    cta(dice, launch, dice.one_of(16, 32, 48, 96, 128, 128, 160, 192, 256, 256, 384, 384))
    rows, first_thread = max(1, launch.threads // 32), f"{launch.thread} == 0"
    each = f"for i, j in T.grid({rows}, {ROW})"
    body = [
        *launch.lines,
        'x = T.alloc_local((2,), "int32")',
        f'rows = T.alloc_shared(({rows}, {ROW}), "float32")',
        "Tx.zero(x)",
        *(line for mark in range(4) for line in marks(dice, launch, 2 * mark)),
        f"B[{launch.cta}, {launch.thread}] = x[1]",
        *guarded(first_thread, *block(each, ["rows[i, j] = T.float32(0)"])),
        SYNC,
        *team_op(dice, launch),
        SYNC,
        *guarded(first_thread, *block(each, [f"C[{launch.cta}, i, j] = rows[i, j]"])),
    ]
    inputs = f'A: T.Buffer(({ROW},), "float32"), B: T.Buffer(({launch.ctas}, {launch.threads}), "int32")'
    return file(f'{inputs}, C: T.Buffer(({launch.ctas}, {rows}, {ROW}), "float32")', body, launch.arch)
