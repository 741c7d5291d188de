"""What keeps a fork from running a file's tests as pytest's own process would."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import Any, Callable

from . import worker
from .usage import is_the_repos, monitoring

#: Any plugin may judge the whole run in these.
JUDGING = ("sessionfinish", "runtestloop")
#: An installed plugin has these only to print or tidy up, and is used to workers.
OBSERVING = (
    "terminal_summary",
    "unconfigure",
    "runtest_logstart",
    "runtest_logreport",
    "runtest_logfinish",
    "warning_recorded",
)


def at_start(options: Any) -> str | None:
    has_coverage = getattr(options, "cov_source", None) and not getattr(options, "no_cov", False)
    if (
        has_coverage
        or sys.gettrace()
        or (monitoring and monitoring.get_tool(monitoring.COVERAGE_ID))
    ):
        return "it measures coverage"
    if getattr(options, "numprocesses", None) or getattr(options, "tx", None):
        return "pytest-xdist runs its tests"
    return None


class Obstacles:
    """It is made before the first conftest is loaded."""

    def __init__(self, config: Any) -> None:
        self.config = config
        self.was_open = open_files()
        self.has_cleanup = False
        add_cleanup = config.add_cleanup

        def note_cleanup(cleanup: Callable[[], None]) -> None:
            self.has_cleanup |= is_the_repos(sys._getframe(1).f_globals.get("__file__") or "")
            add_cleanup(cleanup)

        config.add_cleanup = note_cleanup

    def after_collection(self) -> str | None:
        if self.config.getoption("usepdb", False) or self.config.getoption("stepwise", False):
            return "it has --pdb or --stepwise"
        for hook in JUDGING + OBSERVING:
            for it in getattr(self.config.pluginmanager.hook, f"pytest_{hook}").get_hookimpls():
                module = it.function.__module__
                file = getattr(it.function, "__globals__", {}).get("__file__") or ""
                is_ours = module.startswith(("_pytest.", f"{__package__}."))
                if not is_ours and (hook in JUDGING or is_the_repos(file)):
                    return f"{module} has a pytest_{hook} hook, which may need to see every test"
        if self.has_cleanup:
            return "a cleanup of its config may need all tests in its process"
        for name in open_files() - self.was_open:
            return f"{name} was opened before the tests, and forks would share it"
        if has_a_process():
            return "a process was made before the tests, and a fork would not be its parent"
        # Some libraries stop their threads for a fork.
        if len(os.listdir("/proc/self/task")) > 1:
            os.waitpid(worker.fork() or os._exit(0), 0)
        if len(os.listdir("/proc/self/task")) > 1:
            return "a thread was started before the tests, and a fork would lack it"
        return None


def open_files() -> set[str]:
    """The files, pipes and sockets that this process can read from."""
    names = set()
    for it in os.scandir("/proc/self/fd"):
        # The listing's own descriptor is among them.
        with suppress(OSError):
            if it.stat(follow_symlinks=False).st_mode & 0o400:
                names.add(os.readlink(it.path))
    return {it for it in names if not it.startswith(("/dev/", "/proc/"))}


def has_a_process() -> bool:
    if getattr(sys.modules.get("multiprocessing.process"), "_dangling", None):
        return True
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True
