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

from . import records, worker
from .replays import SetUp
from .usage import Usage, Watcher, is_the_repos, monitoring

#: Fixtures of plugins that last a session, and that cost and hold nothing.
STATELESS = {"event_loop_policy", "_session_faker", "base_url", "_verify_url"}


def start(config: Any) -> None:
    options, plugins = config.known_args_namespace, config.pluginmanager
    is_shuffled = plugins.has_plugin("randomly") or getattr(options, "random_order_enabled", False)
    if not records.IS_ASKED_FOR and not is_shuffled:
        return
    has_coverage = getattr(options, "cov_source", None) and not getattr(options, "no_cov", False)
    if (
        has_coverage
        or sys.gettrace()
        or (monitoring and monitoring.get_tool(monitoring.COVERAGE_ID))
    ):
        records.report(whole="it measures coverage")
    elif getattr(options, "numprocesses", None) or getattr(options, "tx", None):
        records.report(whole="pytest-xdist runs its tests")
    else:
        plugins.register(Runner(config))


class Runner:
    def __init__(self, config: Any) -> None:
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

    def pytest_runtestloop(self, session: Any) -> bool | None:
        usage = self.watcher.end()
        if session.testsfailed or session.config.option.collectonly or not session.items:
            return None
        cause = obstacle(session.config)
        if cause:
            records.report(whole=cause)
            return None
        if hasattr(session.config, "_tmp_path_factory"):
            session.config._tmp_path_factory.getbasetemp()
        records.mark("runner")
        self.set_up = SetUp(usage, {str(it.path) for it in session.items if is_in_a_module(it)})
        for path in self.set_up.private:
            records.report(source=os.path.realpath(path))

        units = units_of(session.items)
        records.report(total=len(units))
        # Nothing is fed until the last fork, which would inherit what that loads.
        events: list[tuple[str, Any]] = []
        limit = session.config.getoption("maxfail") or float("inf")
        for items in units:
            events += self.replay(items) or self.run(session, items)
            kinds = [kind for kind, _ in events]
            if kinds[-1] in ("stop", "exit") or kinds.count("failure") >= limit:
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
        if isinstance(answer, str):
            cause = f"the process for {items[0].nodeid.partition('::')[0]} ended with {answer}"
            return [("exit", (cause, int(pytest.ExitCode.INTERNAL_ERROR)))]
        events, usage = answer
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


def obstacle(config: Any) -> str | None:
    """Why the tests must share a process, if they must."""
    if config.getoption("usepdb", False) or config.getoption("stepwise", False):
        return "it has --pdb or --stepwise"
    for hook in ("sessionfinish", "runtestloop", "terminal_summary", "unconfigure"):
        for it in getattr(config.pluginmanager.hook, f"pytest_{hook}").get_hookimpls():
            module = it.function.__module__
            if module.startswith(("_pytest.", f"{__package__}.")):
                continue
            # An installed plugin has the last two to print and to tidy up.
            file = it.function.__globals__.get("__file__", "")
            if hook in ("sessionfinish", "runtestloop") or is_the_repos(file):
                return f"{module} has a pytest_{hook} hook, which may need all tests in its process"
    # Some libraries stop their threads for a fork.
    if len(os.listdir("/proc/self/task")) > 1:
        os.waitpid(worker.fork() or os._exit(0), 0)
    if len(os.listdir("/proc/self/task")) > 1:
        return "a thread was started before the tests, and a fork would lack it"
    return None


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
