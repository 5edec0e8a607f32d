"""Slow answers, kept on disk by all that they depend on."""

import hashlib
import threading
from collections.abc import Callable
from pathlib import Path


def cached(folder: Path, question: str, answer: Callable[[], str]) -> str:
    kept = folder / f"{hashlib.sha256(question.encode()).hexdigest()}.json"
    if not kept.exists():
        folder.mkdir(parents=True, exist_ok=True)
        unfinished = kept.with_suffix(f".{threading.get_native_id()}")
        unfinished.write_text(answer())
        unfinished.replace(kept)
    return kept.read_text()
