"""What differs between two versions of a module."""

from __future__ import annotations

import ast
import inspect
import warnings
from collections.abc import Iterator
from types import CodeType

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
KINDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
UNREADABLE = (SyntaxError, ValueError, RecursionError, Warning)


class Version:
    def __init__(self, text: bytes) -> None:
        # A warning can fail an import, wherever in the module its cause is.
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            self.tree = ast.parse(text)
            code = compile(self.tree, "", "exec", dont_inherit=True)
        self.traits = {
            (it.co_firstlineno, it.co_name): (it.co_flags & KINDS, it.co_freevars)
            for it in nested(code)
        }

    def header(self, function: ast.FunctionDef | ast.AsyncFunctionDef) -> object:
        """What a function's body shows without being run."""
        traits = self.traits.get((head_lines(function)[0], function.name))
        return ast.get_docstring(function, clean=False), traits


def changed_bodies(old: bytes, new: bytes) -> dict[range, str] | None:
    """Each function whose body differs, by the old lines of its head. `None` if more does."""
    changed: dict[ast.FunctionDef | ast.AsyncFunctionDef | None, None] = {}

    def walk(a: object, b: object, owner: ast.FunctionDef | ast.AsyncFunctionDef | None) -> None:
        if type(a) is not type(b):
            changed[owner] = None
        elif isinstance(a, list) and isinstance(b, list):
            if len(a) != len(b):
                changed[owner] = None
            for pair in zip(a, b) if len(a) == len(b) else ():
                walk(*pair, owner)
        elif isinstance(a, FUNCTIONS) and isinstance(b, FUNCTIONS):
            if before.header(a) != after.header(b):
                changed[owner] = None
            for name in a._fields:
                walk(getattr(a, name), getattr(b, name), a if name == "body" else owner)
        elif isinstance(a, ast.AST):
            for name in a._fields:
                walk(getattr(a, name, None), getattr(b, name, None), owner)
        elif repr(a) != repr(b):
            changed[owner] = None

    try:
        before, after = Version(old), Version(new)
        walk(before.tree, after.tree, None)
    except UNREADABLE:
        return None
    return None if None in changed else {head_lines(it): it.name for it in changed if it}


def head_lines(function: ast.FunctionDef | ast.AsyncFunctionDef) -> range:
    first = min((it.lineno for it in function.decorator_list), default=function.lineno)
    return range(first, function.lineno + 1)


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def effects(text: bytes) -> list[str] | None:
    """What importing a test file may do to other files' tests. `None` if it cannot be read."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            body = ast.parse(text).body
        if all(map(is_inert, body)):
            return []
        return [ast.dump(it) for it in body if not is_inert(it) or is_a_helper(it)]
    except UNREADABLE:
        return None


def is_a_helper(node: ast.stmt) -> bool:
    is_a_definition = isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.Assign, ast.AnnAssign))
    return is_a_definition and not getattr(node, "name", "").lower().startswith("test")


def is_inert(node: ast.stmt) -> bool:
    """Whether it only gives a name to something in its own module."""
    if isinstance(node, FUNCTIONS):
        return node.name.startswith("test") or all(map(is_pytests, node.decorator_list))
    if isinstance(node, ast.ClassDef):
        is_plain = all(ast.unparse(it).endswith("TestCase") for it in node.bases + node.keywords)
        return (
            is_plain and all(map(is_pytests, node.decorator_list)) and all(map(is_inert, node.body))
        )
    if isinstance(node, (ast.Assign, ast.AnnAssign)):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        calls = [it for it in ast.walk(node) if isinstance(it, ast.Call)]
        return all(isinstance(it, ast.Name) for it in targets) and all(map(is_pytests, calls))
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return isinstance(node, (ast.Import, ast.ImportFrom, ast.Pass))


def is_pytests(node: ast.expr) -> bool:
    return ast.unparse(node).startswith("pytest.")
