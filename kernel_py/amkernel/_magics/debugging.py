"""%debug."""

from __future__ import annotations

import pdb
import sys

from amkernel._core import stdin
from amkernel._errors import UsageError
from amkernel._magics.use import Use


def debug(use: Use) -> None:
    if use.line.strip() or use.is_cell:
        run = use.compile_body()
        stdin.begin("")
        pdb.Pdb().runcall(run)
        return
    if getattr(sys, "last_traceback", None) is None:
        raise UsageError("%debug looks at the latest failure in running code, and there has been none")
    stdin.begin("")
    pdb.pm()
