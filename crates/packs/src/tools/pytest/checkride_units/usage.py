"""Notes which of the repo's modules this process loads, and which of their functions it enters.

The tracer is told to pass over an import's reads of those modules. Any other read of one, as data,
by `inspect` or by another process, stays in the trace and makes the whole file count.
"""

from __future__ import annotations

import inspect
import os
import sys
import warnings
from functools import partial
from importlib import machinery
from io import open_code
from os import access
from os.path import normpath
from threading import get_ident
from types import CodeType
from typing import Any, Callable, Optional, TypedDict

from . import changes
from .records import ROOT, vouched

Found = Optional[tuple[Optional[str], list[str]]]

LOADERS: list[Any] = [
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
]
#: Code that names one of these can tell where other code stands.
POSITIONS = {"f_lineno", "tb_lineno", "co_firstlineno"}
#: So can a function that asks a warning or a log record. A class's own code only declares the name.
IN_A_FUNCTION = {*POSITIONS, "lineno"}
#: By these, a function can tell of methods that never ran.
OF_A_CLASS = {"__firstlineno__", "__static_attributes__"}
#: By each of these, it can reach test files that it does not import.
TO_ANY_TEST = ({"session", "items"}, {"sys", "modules"}, {"__subclasses__"}, {"get_objects"})
#: After these, Python may run code without telling us.
BLINDING = {
    "sys.settrace",
    "sys.setprofile",
    "sys.addaudithook",
    "sys.monitoring.register_callback",
}
#: The functions of `inspect` that read only a function's signature, kind or file.
READ_THE_HEAD = {
    "_signature_from_function",
    "_signature_is_functionlike",
    "_has_code_flag",
    "getfile",
}
#: The ids of `sys.monitoring` that no kind of tool has claimed.
FREE_TOOLS = (4, 3)

monitoring: Any = getattr(sys, "monitoring", None)
find_spec = machinery.FileFinder.find_spec


class Usage(TypedDict):
    #: The text of each module that it loaded, or the name that this is kept under.
    modules: dict[str, Any]
    #: What each directory gave for each name.
    finds: dict[tuple[str, str], Found]
    #: By file, the first line of each function that it entered.
    entered: dict[str, set[int]]
    #: The files of which it saw more than their code's effect.
    whole: set[str]
    #: Whether it may have entered any function.
    is_blind: bool
    #: Whether it may have looked at other files' tests.
    sees_tests: bool


class Watcher:
    def __init__(self) -> None:
        self.tool = next((it for it in FREE_TOOLS if monitoring and not monitoring.get_tool(it)), 0)
        self.auditing: set[int] = set()
        self.plain_loaders = vars(machinery.FileFinder("", *LOADERS))["_loaders"]
        if self.tool:
            monitoring.use_tool_id(self.tool, "checkride")
            monitoring.register_callback(self.tool, monitoring.events.PY_START, self.on_start)
        self.begin()

    def begin(self) -> None:
        self.usage = unused(is_blind=not self.tool)
        self.sees_positions, self.is_on = False, True
        if self.tool:
            monitoring.set_events(self.tool, monitoring.events.PY_START)
            monitoring.restart_events()

    def end(self) -> Usage:
        self.look_at_filters()
        usage, self.usage, self.is_on = self.usage, unused(is_blind=True), False
        if self.tool:
            usage["is_blind"] |= monitoring.get_events(self.tool) != monitoring.events.PY_START
            monitoring.set_events(self.tool, 0)
        if self.sees_positions:
            usage["whole"].update(usage["entered"])
        return usage

    def look_at_filters(self) -> None:
        self.sees_positions |= any(line for *_, line in warnings.filters)

    def install(self) -> None:
        self.watch_imports()
        # To name a frame's module, `inspect` resolves the path of each one that is loaded.
        vars(inspect)["os"] = Overlay(os, path=Overlay(os.path, **asking("realpath", "exists")))
        if not self.tool:
            return
        os.register_at_fork(before=lambda: self.usage.__setitem__("is_blind", True))
        sys.addaudithook(self.on_audit)

    def on_start(self, code: CodeType, _offset: int) -> object:
        self.enter(code)
        return monitoring.DISABLE

    def enter(self, code: CodeType) -> None:
        if is_the_repos(code.co_filename):
            lines = self.usage["entered"].setdefault(code.co_filename, set())
            names = POSITIONS
            if code.co_flags & inspect.CO_OPTIMIZED:
                lines.add(code.co_firstlineno)
                names = IN_A_FUNCTION
                self.usage["is_blind"] |= not OF_A_CLASS.isdisjoint(code.co_names)
                self.usage["sees_tests"] |= sees_tests(code)
            self.sees_positions |= not names.isdisjoint(code.co_names)

    def on_audit(self, event: str, args: tuple[Any, ...]) -> None:
        # Python keeps its audit hooks to the end, when this module's names are gone.
        if not self.is_on:
            return
        if event == "object.__getattr__":
            if args[1].endswith(("_code", "_code__")) and get_ident() not in self.auditing:
                self.auditing.add(get_ident())
                try:
                    self.look_at(getattr(args[0], args[1]), args[1])
                finally:
                    self.auditing.discard(get_ident())
        elif event in BLINDING:
            self.usage["is_blind"] = True

    def look_at(self, code: CodeType, attribute: str) -> None:
        if not is_the_repos(code.co_filename):
            return
        if attribute == "f_code":
            self.usage["whole"].add(code.co_filename)
            return
        looker = sys._getframe(2)
        if (
            looker.f_globals.get("__name__") != "inspect"
            or looker.f_code.co_name not in READ_THE_HEAD
        ):
            lines = self.usage["entered"].setdefault(code.co_filename, set())
            lines.update(it.co_firstlineno for it in changes.nested(code))

    def watch_imports(self) -> None:
        from _pytest.assertion import rewrite

        def find(finder: Any, name: str, target: Any = None) -> Any:
            is_ours = is_the_repos(finder.path + os.sep) and finder._loaders == self.plain_loaders
            with vouched(is_ours):
                spec = find_spec(finder, name, target)
            if is_ours:
                self.usage["finds"].setdefault((finder.path, name), found(spec))
            return spec

        get_code = machinery.SourceFileLoader.get_code
        importers = vars(sys.modules[get_code.__module__])

        def get_code_to_run(loader: Any, name: str) -> Any:
            # Anyone else may want the code to look into it.
            is_an_import = sys._getframe(1).f_globals is importers
            if is_an_import and type(loader) is machinery.SourceFileLoader:
                return self.load(loader.path, lambda: get_code(loader, name))
            return get_code(loader, name)

        def loading(read: Callable[..., Any]) -> Callable[..., Any]:
            return lambda path, *more: self.load(str(path), lambda: read(path, *more))

        machinery.FileFinder.find_spec = find  # type: ignore[method-assign,assignment]
        machinery.SourceFileLoader.get_code = get_code_to_run  # type: ignore[method-assign,assignment]
        for name in ("_read_pyc", "_rewrite_test"):
            setattr(rewrite, name, loading(getattr(rewrite, name)))

    def load(self, path: str, compile_it: Callable[[], Any]) -> Any:
        """`compile_it` gives the module's code, or `None`, or a tuple that ends with it."""
        if not is_the_repos(path):
            return compile_it()
        with vouched():
            text = read(path)
            if text is not None:
                self.usage["modules"].setdefault(path, text)
                # Its fault shows the text, and pytest's bytecode may name where it was compiled.
                was_whole = path in self.usage["whole"]
                self.usage["whole"].add(path)
                made = compile_it()
                code = made[-1] if isinstance(made, tuple) else made
                if not was_whole and (code is None or code.co_filename == path):
                    self.usage["whole"].discard(path)
                return made
        return compile_it()


class Overlay:
    def __init__(self, module: object, **names: object) -> None:
        vars(self).update(names, _module=module)

    def __getattr__(self, name: str) -> object:
        return getattr(self._module, name)


def asking(*names: str) -> dict[str, Callable[..., object]]:
    """Functions of `os.path` that leave a trace of a file's kind, and not of its content."""

    def ask(name: str, path: Any, *more: Any, **named: Any) -> object:
        is_ours = isinstance(path, str) and is_the_repos(path)
        if is_ours:
            access(path, os.F_OK)
        with vouched(is_ours):
            return getattr(os.path, name)(path, *more, **named)

    return {name: partial(ask, name) for name in names}


def unused(is_blind: bool) -> Usage:
    return Usage(modules={}, finds={}, entered={}, whole=set(), is_blind=is_blind, sees_tests=False)


def sees_tests(code: CodeType) -> bool:
    names = {*code.co_names, *code.co_varnames}
    return any(it <= names for it in TO_ANY_TEST)


def is_the_repos(path: str) -> bool:
    path = normpath(path) + os.sep if "/../" in path else path
    return path.startswith(ROOT) and "-packages/" not in path


def read(path: str) -> bytes | None:
    try:
        with open_code(path) as file:
            return file.read()
    except OSError:
        return None


def found(spec: machinery.ModuleSpec | None) -> Found:
    return (spec.origin, list(spec.submodule_search_locations or ())) if spec else None
