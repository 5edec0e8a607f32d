"""Scope shapes: the ids that a kernel declares."""

import math
from dataclasses import dataclass, field

from .dice import Dice
from .source import joined

TEAM_SIZES = {"thread": 1, "warp": 32, "wg": 128}


@dataclass
class Launch:
    lines: list[str] = field(default_factory=lambda: ["T.device_entry()"])
    # Each id's extent, and the number of neighbouring threads that share its value; 0 for the whole CTA.
    ids: dict[str, tuple[int, int]] = field(default_factory=dict)
    ctas: int = 1
    threads: int = 1
    # Flat indices, as source text.
    cta: str = "bx"
    thread: str = "t"
    arch: str = "sm_80"

    def declare(self, names: str, spelling: str, extents: list[int], shared_by: int, deferred: bool = False) -> None:
        self.lines.append(f"{joined(names.split())} = T.{spelling}({'' if deferred else extents})")
        self.ids |= {name: (extent, shared_by) for name, extent in zip(names.split(), extents, strict=True)}

    def one_team(self, dice: Dice, scope: str) -> str:
        """A condition that admits a single team of each CTA; empty where there is only one."""
        size = TEAM_SIZES.get(scope, self.threads)
        if size >= self.threads:
            return ""
        team = dice.randrange(self.threads // size)
        name = {"thread": "t", "warp": "w", "wg": "wg"}[scope]
        if self.ids.get(name, (0, 0))[0] * size != self.threads:
            return f"{self.thread} // {size} == {team}"
        return dice.one_of(f"{name} == {team}", f"{name} >= {team} and {name} < {team + 1}", f"{name} < 1")


def grid(dice: Dice, launch: Launch) -> None:
    kind = dice.one_of("row", "row", "plane", "row of clusters", "plane of clusters", "clusters")
    launch.arch = "sm_90a" if "clusters" in kind else dice.one_of("sm_80", "sm_86", "sm_89", "sm_90a")
    if kind == "row":
        launch.ctas = dice.one_of(1, 6, 9)
        launch.declare("bx", "cta_id", [launch.ctas], 0)
    elif kind == "row of clusters":
        launch.ctas = 8
        launch.declare("bx", "cta_id", [8], 0)
        launch.declare("cx", "cta_id_in_cluster", [4], 0)
    elif kind == "clusters":
        launch.ctas, launch.cta = 4, "(c * 2 + cx)"
        launch.declare("c", "cluster_id", [2], 0)
        launch.declare("cx", "cta_id_in_cluster", [2], 0)
    else:
        cluster = dice.one_of([2, 2], [1, 4], [3, 2], [4, 2])
        extents = [4, 3] if kind == "plane" else [2 * cluster[0], cluster[1]]
        launch.ctas, launch.cta = math.prod(extents), f"(by * {extents[0]} + bx)"
        launch.declare("bx by", "cta_id", extents, 0)
        if kind != "plane":
            launch.declare("cx cy", "cta_id_in_cluster", cluster, 0)
    if "of clusters" in kind:
        launch.declare("p", "cta_id_in_pair", [2], 0, deferred=True)


def cta(dice: Dice, launch: Launch, threads: int) -> None:
    """Declares `threads` threads in one of several ways."""
    launch.threads, warps = threads, threads // 32
    kind = dice.choice(["levels"] * 12 + ["warps"] * 3 + ["threads", "plane"]) if threads % 32 == 0 else "threads"
    if kind == "plane":
        launch.thread = f"(ty * {threads // 2} + t)"
        launch.declare("t ty", "thread_id", [threads // 2, 2], 1)
    elif kind == "warps":
        launch.thread = "(w * 32 + lane)"
    else:
        launch.declare("t", "thread_id", [threads], 1)
    if kind == "threads":
        return
    launch.declare("w", "warp_id", [warps], 32, deferred=kind == "levels" and dice.chance(0.2))
    launch.declare("lane", "lane_id", [32], 1)
    if threads % 128 == 0 and (kind == "levels" or dice.chance(0.5)):
        launch.declare("wg", "warpgroup_id", [threads // 128], 128)
        launch.declare("wi", "warp_id_in_wg", [4], 32, deferred=dice.chance(0.2))
        launch.declare("tw", "thread_id_in_wg", [128], 1)


def for_scope(dice: Dice, scope: str, ctas: int = 1) -> Launch:
    """A row of CTAs, each of one or more whole teams of the scope."""
    launch = Launch(ctas=ctas, arch=dice.one_of("sm_80", "sm_89", "sm_90a", "sm_90a"))
    launch.declare("bx", "cta_id", [ctas], 0)
    sizes = {"thread": [32, 64], "warp": [32, 32, 64, 128], "wg": [128, 128, 256], "cta": [32, 64, 96, 128, 256]}
    cta(dice, launch, dice.choice(sizes[scope]))
    return launch
