"""A pytest plugin that records what happened to each test, passes included, and changes nothing."""

from __future__ import annotations

import json
import os
import sys
from typing import Any

# Undo what loaded this plugin, so that the tests and their children see the caller's environment.
REPORT = os.environ.pop("CK_PYTEST_REPORT", None)
HOME = os.path.dirname(__file__)
sys.path[:] = [entry for entry in sys.path if entry != HOME]
for variable, separator in (("PYTHONPATH", os.pathsep), ("PYTEST_PLUGINS", ",")):
    theirs, _, last = os.environ.get(variable, "").rpartition(separator)
    if last in (HOME, __name__):
        del os.environ[variable]
        if theirs:
            os.environ[variable] = theirs


def pytest_configure(config: Any) -> None:
    if REPORT:
        config.pluginmanager.register(Recorder(config, REPORT))


class Recorder:
    def __init__(self, config: Any, path: str) -> None:
        self.config = config
        self.path = path
        self.nodes: dict[str, dict[str, str]] = {}
        self.listed: list[str] = []
        self.failures = 0
        self.aborted = False

    def pytest_itemcollected(self, item: Any) -> None:
        self.record(item.nodeid, "collected")

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.fail(report, "unloadable")
            return
        self.record(report.nodeid, "loaded")
        # `--lf` drops tests before they are collected.
        if report.passed and "::" not in report.nodeid and not self.config.getoption("lf", False):
            self.listed.append(self.name(report.nodeid))

    def pytest_runtest_logreport(self, report: Any) -> None:
        # Under xdist the workers collect, so a result is the only sign that its file loaded.
        self.record(report.nodeid.partition("::")[0], "loaded")
        if report.failed:
            self.fail(report, "failed")
        elif report.skipped:
            self.record(report.nodeid, "skipped")
        elif report.passed and report.when == "call":
            self.record(report.nodeid, "passed")

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        # `pytest.exit` comes here too, with any exit code. "Interrupted" follows reported failures.
        self.aborted |= excinfo.typename != "Interrupted"

    def pytest_internalerror(self) -> None:
        self.aborted = True

    def pytest_unconfigure(self) -> None:
        session = self.config.pluginmanager.get_plugin("session")
        if session is None:
            return
        unloadable = any(node["outcome"] == "unloadable" for node in self.nodes.values())
        stopped = session.exitstatus == 2 or bool(session.shouldfail or session.shouldstop)
        report = {
            "nodes": self.nodes,
            "listed": self.listed,
            "explained": not self.aborted
            and session.testsfailed <= self.failures
            and (session.exitstatus in (0, 1) or (session.exitstatus == 2 and unloadable)),
            "stopped": stopped,
        }
        with open(self.path, "w", encoding="utf-8", errors="replace") as file:
            json.dump(report, file, ensure_ascii=False)

    def name(self, nodeid: str) -> str:
        """The node id as pytest prints it: from the directory that it was started in."""
        path, separator, rest = nodeid.partition("::")
        path = os.path.join(self.config.rootpath, path)
        return os.path.relpath(path, self.config.invocation_params.dir) + separator + rest

    def record(self, nodeid: str, outcome: str) -> dict[str, str]:
        name = self.name(nodeid)
        node = self.nodes.setdefault(name, {"outcome": outcome, "text": ""})
        if node["outcome"] not in ("failed", "unloadable"):
            node["outcome"] = outcome
        return node

    def fail(self, report: Any, outcome: str) -> None:
        self.failures += 1
        captured = "".join(f"--- {title}\n{text}\n" for title, text in report.sections)
        # pytest strips the indent of a listing's first line.
        indent = "    " if report.longreprtext.startswith(("def ", "async def ", "@")) else ""
        self.record(report.nodeid, outcome)["text"] += f"{indent}{report.longreprtext}\n{captured}"
