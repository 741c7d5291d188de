"""Divides the collected tests into units, and runs or replays each."""

from __future__ import annotations

import json
import marshal
import os
import sys
from contextlib import suppress
from functools import cached_property
from typing import Any, Callable

import pytest

from . import obstacles, records, worker
from .replays import SetUp
from .usage import Usage, Watcher

#: Fixtures of plugins that last a session, and that cost and hold nothing.
STATELESS = {"event_loop_policy", "_session_faker", "base_url", "_verify_url"}


def start(config: Any) -> None:
    cause = obstacles.at_start(config.known_args_namespace)
    if cause:
        records.report(whole=cause)
    else:
        config.pluginmanager.register(Runner(config))


class Runner:
    def __init__(self, config: Any) -> None:
        self.obstacles = obstacles.Obstacles(config)
        self.watcher = Watcher()
        self.watcher.install()
        # The files that it lists decide only which tests there are, and a record names its own.
        for module in ("_pytest.main", "_pytest.python"):
            if hasattr(sys.modules[module], "scandir"):
                vars(sys.modules[module])["scandir"] = vouching(sys.modules[module].scandir)
        for name in ("pytest_ignore_collect", "pytest_collect_directory"):
            hook = getattr(config.pluginmanager.hook, name, None)
            for it in hook.get_hookimpls() if hook else ():
                if it.plugin_name in ("main", "python"):
                    it.function = vouching(it.function)

    def pytest_unconfigure(self) -> None:
        # A run can end before its tests.
        self.watcher.end()

    def pytest_runtestloop(self, session: Any) -> bool | None:
        usage = self.watcher.end()
        if session.testsfailed or session.config.option.collectonly or not session.items:
            return None
        cause = self.obstacles.after_collection()
        if cause:
            records.report(whole=cause)
            return None
        if hasattr(session.config, "_tmp_path_factory"):
            session.config._tmp_path_factory.getbasetemp()
        records.mark("runner")
        self.set_up = SetUp(usage, {str(it.path) for it in session.items if is_in_a_module(it)})
        for path in self.set_up.private:
            records.report(source=os.path.realpath(path))
        # pytest stats a conftest only to find it.
        for path in usage["modules"]:
            if path.endswith(f"{os.sep}conftest.py"):
                records.report(found=os.path.realpath(path))

        units = units_of(session.items)
        records.report(total=len(units))
        # Nothing is fed until the last fork, which would inherit what that loads.
        events: list[tuple[str, Any]] = []
        failures_left = session.config.getoption("maxfail") or float("inf")
        for items in units:
            its_events = self.replay(items) or self.run(session, items)
            events += its_events
            failures_left -= sum(kind == "failure" for kind, _ in its_events)
            if events[-1][0] in ("stop", "exit") or failures_left <= 0:
                break
        worker.feed(session, events)
        if session.shouldfail:
            raise session.Failed(session.shouldfail)
        if session.shouldstop:
            raise session.Interrupted(session.shouldstop)
        return True

    def replay(self, items: list[Any]) -> Any:
        record = records.recall(records.HELD.get(name_of(items)))
        if (
            record
            and record["tests"] == ids_of(items)
            and self.set_up.stands(record, files_of(items))
        ):
            records.report(replayed=name_of(items))
            return record["events"]
        return None

    def run(self, session: Any, items: list[Any]) -> Any:
        pid, answer = worker.run(session, items, self.watcher)
        records.report(ended=None)
        if isinstance(answer, str):
            cause = f"the process for {items[0].nodeid.partition('::')[0]} ended with {answer}"
            return [("exit", (cause, int(pytest.ExitCode.INTERNAL_ERROR)))]
        events, usage = answer
        usage["whole"].update(self.set_up.named_in(usage["modules"]))
        if not any(kind in ("failure", "stop", "exit") for kind, _ in events):
            # A record that cannot be written costs a rerun.
            with suppress(OSError):
                (set_up, blobs), usage = self.kept_set_up, kept(usage)
                record = {
                    "tests": ids_of(items),
                    "events": events,
                    "usage": usage,
                    "set_up": set_up,
                }
                token = records.keep(marshal.dumps(record))
                blobs = [set_up, *blobs, *usage["modules"].values()]
                records.report(ran=dict(name=name_of(items), worker=pid, token=token, blobs=blobs))
        return events

    @cached_property
    def kept_set_up(self) -> tuple[str, list[str]]:
        """The name of its record, and those of its modules' texts."""
        usage = kept(self.set_up.usage)
        name = records.keep(marshal.dumps({"usage": usage, "private": self.set_up.private}))
        return name, list(usage["modules"].values())


pytest.hookimpl(tryfirst=True)(Runner.pytest_runtestloop)


def vouching(function: Callable[..., Any]) -> Callable[..., Any]:
    def vouched_for(*args: Any, **named: Any) -> Any:
        with records.vouched():
            return function(*args, **named)

    return vouched_for


def units_of(items: list[Any]) -> list[list[Any]]:
    """A unit is a file, with all others that share one of its session's or package's fixtures."""
    leaders: dict[object, object] = {}

    def leader(key: object) -> object:
        while leaders.setdefault(key, key) != key:
            key = leaders[key]
        return key

    for item in items:
        fixtures = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
        for it in (it for overridden in fixtures.values() for it in overridden):
            is_pytests = it.func.__module__.startswith("_pytest.")
            if (
                it.scope in ("session", "package")
                and not is_pytests
                and it.argname not in STATELESS
            ):
                leaders[leader(item.path)] = leader(it)
    units: dict[object, list[Any]] = {}
    for item in items:
        units.setdefault(leader(item.path), []).append(item)
    return list(units.values())


def is_in_a_module(item: Any) -> bool:
    return type(item.getparent(pytest.Module)) is pytest.Module


def files_of(items: list[Any]) -> set[str]:
    return {str(it.path) for it in items}


def name_of(items: list[Any]) -> str:
    return json.dumps(sorted(files_of(items)))


def ids_of(items: list[Any]) -> list[str]:
    return sorted(str(it.nodeid) for it in items)


def kept(usage: Usage) -> Usage:
    modules = {path: records.keep(text) for path, text in usage["modules"].items()}
    return Usage(**{**usage, "modules": modules})
