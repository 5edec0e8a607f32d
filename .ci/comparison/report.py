"""The summary of many verdicts."""

from collections import Counter
from collections.abc import Iterable

from .judge import Verdict

OUTCOMES = ("same result", "both refuse", "TVM's fault", "not in TVM", "different")


def outcome(verdict: Verdict) -> str:
    if verdict.differences:
        return "different"
    if verdict.faults:
        return "TVM's fault"
    if verdict.is_ours_alone:
        return "not in TVM"
    return "both refuse" if verdict.refused_at else "same result"


def tally(title: str, names: Iterable[str]) -> list[str]:
    return ["", title, *(f"{count:7}  {name}" for name, count in sorted(Counter(names).items()))]


def row(name: str, verdicts: list[Verdict]) -> str:
    counts = Counter(map(outcome, verdicts))
    return f"{name:12}{len(verdicts):8}" + "".join(f"{counts[each]:13}" for each in OUTCOMES)


def report(verdicts: list[Verdict], generated: int) -> str:
    """The first `generated` verdicts are those of generated kernels, and the tallies count only them."""
    lines = [f"{each.case.path}: {difference}" for each in verdicts for difference in each.differences]
    made = verdicts[:generated]
    lines += tally("Kernels in which a variant won", (name for each in made for name in each.variants))
    lines += tally("Kernels in which an op was lowered", (op for each in made for op in each.ops))
    lines += tally("Kernels refused, by stage", (each.refused_at for each in made if each.refused_at))
    lines += tally("TVM's known faults", (kind for each in made for kind in each.faults))
    lines += ["", f"TVM's own code ran on the simulator for {sum(each.is_replayed for each in made)} kernels"]
    lines += ["", f"{'':12} kernels" + "".join(f"{each:>13}" for each in OUTCOMES)]
    for group in dict.fromkeys(each.case.group for each in made):
        lines.append(row(group, [each for each in made if each.case.group == group]))
    return "\n".join([*lines, row("generated", made), row("samples", verdicts[generated:])])
