"""The verdict on one kernel."""

from dataclasses import dataclass, field

from . import decisions, known_faults
from .case import Case, Json
from .program import Failed, Program


@dataclass
class Verdict:
    case: Case
    differences: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    # As (op, variant).
    winners: set[tuple[str, str]] = field(default_factory=set)
    refused_at: str | None = None


def judge(program: Program, case: Case, theirs: Json) -> Verdict:
    verdict = Verdict(case)
    try:
        ours = program.explain(case)
        verdict.refused_at = decisions.refusal(ours)
        if "died" in theirs:
            verdict.differences.append(f"TVM died of signal {theirs['died']}")
        else:
            mine, other, verdict.faults = known_faults.set_aside(ours, theirs)
            verdict.differences += decisions.differences(mine, other)
        if not verdict.refused_at:
            verdict.winners = {(each["op"], each["variant"]) for each in ours["dispatches"]}
            judge_result(program, verdict, ours)
    except Failed as failure:
        verdict.differences.append(str(failure))
    return verdict


def judge_result(program: Program, verdict: Verdict, ours: Json) -> None:
    last = program.run(verdict.case)
    if last["passed"] and last["verified"]:
        if any(each["both_nan"] for each in last["comparisons"]):
            verdict.differences.append("the outputs hold NaN, which compares nothing")
        return
    if kind := known_faults.foretold(ours):
        verdict.faults.append(kind)
    else:
        verdict.differences.append(f"the last stage {complaint(last)}")


def complaint(run: Json) -> str:
    if run["errors"]:
        return f"does not run: {run['errors'][0]['message']}"
    if not run["verified"]:
        return f"was compared with nothing: {run['not_compared']}"
    wrong = next(each for each in run["comparisons"] if not each["passed"])
    return f"differs from the first in {wrong['wrong']} elements of {wrong['tensor']}: {wrong['first_wrong']}"
