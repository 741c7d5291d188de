"""A pytest plugin by which tests see the repo's own arguments and variables, not checkride's."""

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
    if "coverage" in sys.modules:
        # Its report reads each measured file again, and an empty one adds nothing to the total.
        open(__file__, "w").close()
    sys.path[:] = [entry for entry in sys.path if entry != HOME]
    take_out(HOME, "PYTHONPATH", os.pathsep)
    take_out(__name__, "PYTEST_PLUGINS", ",")
    # `python -m` puts the directory on this process's import path, but not on its children's.
    take_out(os.environ.pop("CHECKRIDE_MODULE_DIR", None), "PYTHONPATH", os.pathsep)


def take_out(entry: str | None, variable: str, separator: str) -> None:
    entries = os.environ.get(variable, "").split(separator)
    if entry in entries:
        entries.remove(entry)
        del os.environ[variable]
        if entries:
            os.environ[variable] = separator.join(entries)
