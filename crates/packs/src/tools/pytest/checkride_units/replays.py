"""Whether a unit's record still stands, given the modules as they are now."""

from __future__ import annotations

import os
import re
from functools import cache
from importlib import machinery
from typing import Any

from . import changes, records
from .usage import LOADERS, Usage, find_spec, found, read


class SetUp:
    """All that pytest's process did up to the end of collection, which each unit inherits."""

    def __init__(self, usage: Usage, test_files: set[str]) -> None:
        self.usage = usage
        #: The test files that no other module names, and so imports.
        self.private = test_files & usage["modules"].keys()
        self.private -= self.named_in(usage["modules"])
        usage["finds"] = {
            asked: it for asked, it in usage["finds"].items() if not it or it[0] not in self.private
        }
        self.earlier: dict[str, tuple[Any, dict[str, str]] | None] = {}

    def named_in(self, modules: dict[str, bytes]) -> set[str]:
        """The private files that one of these may import."""
        namers: dict[bytes, set[str]] = {}
        for path, text in modules.items():
            for word in set(re.findall(rb"(?<!def )\b\w+", text)):
                namers.setdefault(word, set()).add(path)
        names = {it: os.fsencode(os.path.basename(it)[: -len(".py")]) for it in self.private}
        return {path for path, name in names.items() if namers.get(name, set()) - {path}}

    def stands(self, record: Any, own_files: set[str]) -> bool:
        """Reports the function that is in its way, if one is."""
        if record["set_up"] not in self.earlier:
            self.earlier[record["set_up"]] = self.compare(records.recall(record["set_up"]))
        earlier, own = self.earlier[record["set_up"]], record["usage"]
        if not earlier or not finds_alike(own):
            return False
        set_up, edited = earlier
        if own["sees_tests"] and (
            set_up["private"] != self.private or self.private & edited.keys()
        ):
            return False
        for path, name in [*edited.items(), *edited_modules(own).items()]:
            if path in own_files or path in own["whole"]:
                return False
            if path in set_up["private"]:
                if path in own["entered"]:
                    return False
                continue
            usages = (set_up["usage"], own)
            if any(it["is_blind"] or path in it["whole"] for it in usages):
                return False
            bodies = changed_bodies(path, name)
            if bodies is None:
                return False
            for lines, function in bodies.items():
                if any(not it["entered"].get(path, set()).isdisjoint(lines) for it in usages):
                    records.report(entered=f"{function} in {path[len(records.ROOT) :]}")
                    return False
        return True

    def compare(self, earlier: Any) -> tuple[Any, dict[str, str]] | None:
        """`earlier` with its modules that were edited since. `None` if that reaches every unit."""
        if not earlier:
            return None
        then, now = earlier["usage"]["modules"], self.usage["modules"]
        is_alike = then.keys() - earlier["private"] == now.keys() - self.private
        if not is_alike or not finds_alike(earlier["usage"]):
            return None
        edited = edited_modules(earlier["usage"])
        for path in earlier["private"] & edited.keys() | self.private - then.keys():
            old = records.load(then[path]) if path in then else b""
            effects = None if old is None else changes.effects(old)
            if effects is None or effects != changes.effects(now.get(path, b"")):
                return None
        # One that is no longer collected has no say.
        if any(changes.effects(records.load(then[it]) or b"?") for it in then.keys() - now.keys()):
            return None
        return earlier, edited


def edited_modules(usage: Usage) -> dict[str, str]:
    return {path: name for path, name in usage["modules"].items() if name_now(path) != name}


def finds_alike(usage: Usage) -> bool:
    return all(find_now(*asked) == answer for asked, answer in usage["finds"].items())


@cache
def name_now(path: str) -> str | None:
    text = read(path)
    return None if text is None else records.name_of(text)


@cache
def changed_bodies(path: str, name: str) -> dict[range, str] | None:
    old, new = records.load(name), read(path)
    return None if old is None or new is None else changes.changed_bodies(old, new)


@cache
def find_now(directory: str, name: str) -> object:
    return found(find_spec(finder_of(directory), name))


@cache
def finder_of(directory: str) -> machinery.FileFinder:
    return machinery.FileFinder(directory, *LOADERS)
