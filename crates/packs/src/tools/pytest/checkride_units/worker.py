"""Runs one unit's tests in a fork, and carries their reports to pytest's own process."""

from __future__ import annotations

import atexit
import gc
import marshal
import os
import random
import sys
import tempfile
import threading
import traceback
import warnings
from contextlib import ExitStack, suppress
from typing import Any

import pytest

from . import HOME, records
from .usage import Watcher


def run(session: Any, items: list[Any], watcher: Watcher) -> tuple[int, Any]:
    """Gives the worker's id, and its events and usage or else how it ended."""
    flush()
    with tempfile.TemporaryFile(dir=HOME, buffering=0) as answer:
        # A fork gets a new seed.
        state = random.getstate()
        worker = fork()
        if not worker:
            try:
                records.mark("worker")
                random.setstate(state)
                watcher.begin()
                outcome: Any = (Listener(session, watcher).run(items), watcher.end())
                answer.write(marshal.dumps(outcome))
            except BaseException:
                traceback.print_exc()
            finally:
                flush()
                os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
        answer.seek(0)
        try:
            return worker, marshal.loads(answer.read())
        except EOFError:
            return worker, f"signal {-status}" if status < 0 else f"exit code {status}"


def fork() -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return os.fork()


def flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()


class Listener:
    def __init__(self, session: Any, watcher: Watcher) -> None:
        self.session, self.watcher = session, watcher
        self.events: list[tuple[str, Any]] = []

    def run(self, items: list[Any]) -> list[tuple[str, Any]]:
        session, config = self.session, self.session.config
        # What the set-up registered is for pytest's own process to run.
        atexit._clear()
        # So our own last collection need not walk all that pytest's process holds.
        gc.freeze()
        gc.callbacks.append(unfreeze)
        cleanups = ExitStack()
        config.add_cleanup = cleanups.callback
        config.pluginmanager.register(self)
        terminal = config.pluginmanager.get_plugin("terminalreporter")
        if terminal:
            terminal._tw._file = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
        try:
            for item, following in zip(items, [*items[1:], None]):
                config.hook.pytest_runtest_protocol(item=item, nextitem=following)
                if session.shouldfail or session.shouldstop:
                    self.events.append(("stop", plain([session.shouldfail, session.shouldstop])))
                    break
        except pytest.exit.Exception as error:
            self.events.append(("exit", (str(error.msg), plain(error.returncode))))
        try:
            session._setupstate.teardown_exact(None)
            cleanups.close()
            vars(threading)["_shutdown"]()
            look_for_late_errors(config)
        except Exception:
            self.events.append(
                ("exit", (traceback.format_exc(), int(pytest.ExitCode.TESTS_FAILED)))
            )
        atexit._run_exitfuncs()
        return self.events

    def pytest_runtest_teardown(self) -> None:
        self.watcher.look_at_filters()

    def pytest_runtest_logstart(self, nodeid: Any, location: Any) -> None:
        self.events.append(("start", plain((nodeid, location))))

    def pytest_runtest_logfinish(self, nodeid: Any, location: Any) -> None:
        self.events.append(("finish", plain((nodeid, location))))

    def pytest_runtest_logreport(self, report: Any) -> None:
        config = self.session.config
        data = config.hook.pytest_report_to_serializable(config=config, report=report)
        self.events.append(("failure" if report.failed else "report", plain(data)))

    def pytest_warning_recorded(self, warning_message: Any, when: str, nodeid: Any) -> None:
        # pytest tells a new plugin of the earlier ones too.
        if when == "runtest":
            it = warning_message
            data = (str(it.message), it.category.__name__, it.filename, it.lineno, nodeid)
            self.events.append(("warning", plain(data)))


# The terminal's hook may still change the report.
pytest.hookimpl(trylast=True)(Listener.pytest_runtest_logreport)


def unfreeze(_phase: str, collection: dict[str, int]) -> None:
    """A test's own full collection must reach what was made before the fork."""
    if collection["generation"] == 2:
        gc.unfreeze()


def look_for_late_errors(config: Any) -> None:
    """From 8.4, a whole run ends by warning of the finalizers and threads that have raised."""
    if pytest.version_tuple >= (8, 4) and any(it[0] == "error" for it in warnings.filters):
        gc.callbacks[:] = [it for it in gc.callbacks if it is not unfreeze]
        gc.collect()
        sys.modules["_pytest.unraisableexception"].collect_unraisable(config)
        sys.modules["_pytest.threadexception"].collect_thread_exception(config)


def feed(session: Any, events: list[tuple[str, Any]]) -> None:
    config, hook = session.config, session.config.hook
    for kind, data in events:
        if kind in ("report", "failure"):
            report = hook.pytest_report_from_serializable(config=config, data=data)
            hook.pytest_runtest_logreport(report=report)
        elif kind in ("start", "finish"):
            getattr(hook, f"pytest_runtest_log{kind}")(nodeid=data[0], location=data[1])
        elif kind == "warning":
            text, category, file, line, nodeid = data
            message = warnings.WarningMessage(text, type(category, (Warning,), {}), file, line)
            arguments = dict(warning_message=message, when="runtest", nodeid=nodeid, location=None)
            hook.pytest_warning_recorded.call_historic(kwargs=arguments)
        elif kind == "stop":
            session.shouldfail = session.shouldfail or data[0]
            session.shouldstop = session.shouldstop or data[1]
        else:
            pytest.exit(*data)


def plain(value: Any) -> Any:
    """`value` in the types that marshal takes, so that reading it back runs nobody's code."""
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return (list if isinstance(value, list) else tuple)(map(plain, value))
    if value is None or type(value) in (bool, bytes):
        return value
    kind = next((it for it in (int, float) if isinstance(value, it)), str)
    return kind(value)
