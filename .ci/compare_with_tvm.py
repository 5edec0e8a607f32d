#!/usr/bin/env python3
"""Compare our decisions and results with real TVM's, on generated kernels and the samples."""

import sys

from comparison.case import samples
from comparison.judge import judge
from comparison.report import report
from comparison.session import Session


def main() -> int:
    session = Session(__doc__, count=100)
    verdicts = session.each(session.generated + samples(), judge)
    print(report(verdicts, len(session.generated)))
    return int(any(verdict.differences for verdict in verdicts))


if __name__ == "__main__":
    sys.exit(main())
