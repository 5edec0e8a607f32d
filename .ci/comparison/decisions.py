"""Where our `explain --json` and TVM's record differ."""

from .case import Json

DISPATCH = "TilePrimitiveDispatch"
FIELDS = ("line", "op", "scope_kind", "inter", "intra", "variant", "rejected", "callbacks")


def refusal(answer: Json) -> str | None:
    """The pass that refuses the kernel. TVM does not number the repeats of a pass."""
    return str(answer["error"]["stage"]).partition("#")[0] if answer["error"] else None


def differences(ours: Json, theirs: Json) -> list[str]:
    pairs: list[tuple[str, object, object]] = [("refusal", refusal(ours), refusal(theirs))]
    pairs += [(field, ours[field], theirs[field]) for field in ("launch", "allocations")]
    pairs += [("number of dispatches", len(ours["dispatches"]), len(theirs["dispatches"]))]
    for mine, other in zip(ours["dispatches"], theirs["dispatches"], strict=False):
        pairs += [(f"line {other['line']}, {field}", mine[field], other[field]) for field in FIELDS]
    found = [f"{what}: {mine} here, {other} in TVM" for what, mine, other in pairs if mine != other]
    if refusal(ours) != refusal(theirs):
        found += [
            f"{who} says: {said['error']['gist']}"
            for who, said in (("this program", ours), ("TVM", theirs))
            if said["error"]
        ]
    return found


def first_own_variant(ours: Json) -> int | None:
    """The first dispatch that a variant which TVM lacks has won."""
    for at, decision in enumerate(ours["decisions"]):
        if any(each["outcome"] == "chosen" and each["origin"] == "not_in_tvm" for each in decision["candidates"]):
            return at
    return None


def differences_until(own: int, ours: Json, theirs: Json) -> list[str]:
    """TVM must agree up to that dispatch, and refuse it."""
    refused = ours["dispatches"][own] | {"variant": None, "callbacks": []}
    error = {"stage": DISPATCH, "gist": "TVM lacks this variant"}
    return differences(
        ours | {"error": error, "launch": {}, "dispatches": [*ours["dispatches"][:own], refused]}, theirs
    )
