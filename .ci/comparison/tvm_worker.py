"""The process that imports TVM. It reads a kernel's path from each line, and answers with a line of JSON."""

import json
import os
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import record
from tvm.tirx.operator.tile_primitive import dispatcher

from .case import Json


class CrashLog(record.DispatchLog):
    """Also tells a variant that crashes from one that declines, which the dispatcher reports alike."""

    def __init__(self) -> None:
        self.crashes: list[Json] = []
        super().__init__()

    def _noting_success(self, variant: str, build: Callable[..., Any]) -> Callable[..., Any]:
        def noting(call: Any, context: Any) -> Any:
            try:
                return build(call, context)
            except Exception as error:
                if not isinstance(error, dispatcher.DispatchFail):
                    message = f"{type(error).__name__}: {error}"[:600]
                    self.crashes.append({"dispatch": len(self.entries) - 1, "variant": variant, "message": message})
                raise

        return super()._noting_success(variant, noting)


def main() -> None:
    warnings.simplefilter("ignore")
    # TVM prints to standard output too, from C++.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    log = CrashLog()
    print("ready", file=answers, flush=True)
    for line in sys.stdin:
        log.crashes = []
        texts: dict[str, str] = {}
        with tempfile.TemporaryDirectory() as folder:
            # The recorder writes beside the file.
            answer = record.record(Path(shutil.copy(line.rstrip("\n"), folder)), log, texts)
        print(json.dumps(answer | texts | {"crashes": log.crashes}), file=answers, flush=True)


if __name__ == "__main__":
    main()
