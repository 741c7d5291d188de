"""A pytest plugin by which a test sees the arguments that the repo gives, and not checkride's."""

from __future__ import annotations

import json
import os
import sys

HOME = os.path.dirname(__file__)


def pytest_addoption() -> None:
    # pytest has copied its arguments by now, and has loaded no conftest.
    typed = os.environ.pop("CHECKRIDE_ARGUMENTS", None)
    if typed is None:
        return
    sys.argv[1:] = json.loads(typed)
    sys.path[:] = [entry for entry in sys.path if entry != HOME]
    theirs = [it for it in os.environ.pop("PYTHONPATH", "").split(os.pathsep) if it != HOME]
    if theirs:
        os.environ["PYTHONPATH"] = os.pathsep.join(theirs)
