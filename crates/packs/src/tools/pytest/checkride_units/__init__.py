"""A pytest plugin that replays the test files which a change cannot reach.

pytest collects as it always does. Each file that must run then gets a fork of that process, and
its reports are fed to pytest beside the recorded ones of the others.
"""

from __future__ import annotations

import os
import sys
from typing import Any

import pytest

HOME = os.path.dirname(os.path.dirname(__file__))

# Undo what loaded this plugin, so that the tests and their children see the caller's environment.
sys.path[:] = [entry for entry in sys.path if entry != HOME]
theirs = [it for it in os.environ.pop("PYTHONPATH", "").split(os.pathsep) if it != HOME]
if theirs:
    os.environ["PYTHONPATH"] = os.pathsep.join(theirs)


def pytest_load_initial_conftests(early_config: Any) -> None:
    # It goes by pytest's inner names, which any major may change.
    if sys.version_info < (3, 9) or pytest.__version__.split(".")[0] not in ("7", "8", "9"):
        return
    from . import runner

    runner.start(early_config)


pytest.hookimpl(tryfirst=True)(pytest_load_initial_conftests)
