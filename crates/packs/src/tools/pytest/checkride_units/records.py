"""Which units may be replayed, their records, and the report that tells checkride of each."""

from __future__ import annotations

import hashlib
import json
import marshal
import os
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

# Bound now, since a test may patch `os`.
from os import F_OK, access
from typing import Any

from . import HOME

with open(os.path.join(HOME, "held.json"), encoding="utf-8") as told:
    TOLD = json.load(told)

ROOT: str = TOLD["root"]
HELD: dict[str, str] = TOLD["held"]

vouching = threading.local()


def mark(name: str) -> None:
    """Tells the tracer who this process or thread works for."""
    access(TOLD["marks"] + name, F_OK)


@contextmanager
def vouched(is_on: bool = True) -> Iterator[None]:
    """Keeps this thread's reads out of the units' witnesses, since we compare them ourselves."""
    was_on = getattr(vouching, "is_on", False)
    if is_on != was_on:
        mark("vouch" if is_on else "resume")
    vouching.is_on = is_on
    try:
        yield
    finally:
        vouching.is_on = was_on
        if is_on != was_on:
            mark("vouch" if was_on else "resume")


def report(**line: object) -> None:
    with open(os.path.join(HOME, "report"), "a", encoding="utf-8") as file:
        file.write(json.dumps(line) + "\n")


def name_of(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=16).hexdigest()


def keep(data: bytes) -> str:
    """Gives the name that it is kept under. It may raise `OSError`."""
    name = name_of(data)
    path = os.path.join(TOLD["records"], name)
    if not os.path.exists(path):
        with open(f"{path}.{os.getpid()}", "wb") as file:
            file.write(zlib.compress(data, 1))
        os.replace(file.name, path)
    return name


def load(name: str) -> bytes | None:
    """`None` for what is lost or damaged, which costs a rerun."""
    try:
        with open(os.path.join(TOLD["records"], name), "rb") as file:
            return zlib.decompress(file.read())
    except (OSError, zlib.error):
        return None


def recall(name: str | None) -> Any:
    data = name and load(name)
    return marshal.loads(data) if data else None
