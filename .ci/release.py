#!/usr/bin/env python3
"""Builds this platform's release files. It publishes nothing.

  checkride-<version>-<os>-<arch>.tar.gz   the binaries, man pages, completions and schemas
  checkride-<version>.tgz                  the npm package, the same on every platform
  SHA256SUMS

With --musl, the binaries are static and the archive's name ends in -musl.tar.gz.

The archive is also the npm package that holds this platform's binaries.
"""

from __future__ import annotations

import argparse
import gzip
import hashlib
import json
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BINARIES = ["checkride", "ck"]
# In Node's words for them, which mise knows too.
PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64"]
ARCHES = {"x86_64": "x64", "aarch64": "arm64"}
COMPLETIONS = {
    "bash": "bash-completion/completions/checkride",
    "fish": "fish/vendor_completions.d/checkride.fish",
    "zsh": "zsh/site-functions/_checkride",
}
# npm's own stand-in for a file's time, so that equal files give an equal archive.
MTIME = 499162500


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--binaries", type=Path, metavar="DIR", help="package these, unbuilt")
    parser.add_argument("--out", type=Path, metavar="DIR", default=ROOT / "target/archives")
    parser.add_argument("--musl", action="store_true", help="for Alpine and old Linux images")
    args = parser.parse_args()
    host = f"{sys.platform}-{ARCHES.get(platform.machine(), platform.machine())}"
    if host not in PLATFORMS:
        parser.error(f"there is no release for {host}; build on one of {', '.join(PLATFORMS)}")
    if args.musl and sys.platform != "linux":
        parser.error("--musl builds for Linux, and only there")
    target = [f"--target={platform.machine()}-unknown-linux-musl"] if args.musl else []
    binaries = (args.binaries or build(*target)).resolve()
    for name in BINARIES:
        if not (binaries / name).is_file():
            parser.error(f"{binaries} lacks {name}; give the directory that holds both binaries")
        if args.musl and " INTERP " in output("readelf", "--program-headers", binaries / name):
            parser.error(f"{binaries / name} needs a dynamic loader; build it for musl")
    version = output(binaries / "checkride", "--version").strip()

    args.out.mkdir(parents=True, exist_ok=True)
    stem = f"checkride-{version}-{host}" + ("-musl" if args.musl else "")
    archive = args.out / f"{stem}.tar.gz"
    package = args.out / f"checkride-{version}.tgz"
    with tempfile.TemporaryDirectory() as scratch:
        pack(stage_native(Path(scratch) / stem, binaries, version, host), archive)
        pack(stage_npm(Path(scratch), version), package)
    sums = [
        f"{hashlib.sha256(it.read_bytes()).hexdigest()}  {it.name}\n" for it in (archive, package)
    ]
    (args.out / "SHA256SUMS").write_text("".join(sums))
    print(archive, package, args.out / "SHA256SUMS", sep="\n")


def build(*flags: str) -> Path:
    """Returns the directory of the binaries, wherever cargo's settings put it."""
    messages = output(
        "cargo",
        "build",
        "--profile=dist",
        "--locked",
        "--message-format=json-render-diagnostics",
        *flags,
    )
    built = (json.loads(line).get("executable") for line in messages.splitlines())
    return Path(next(filter(None, built))).parent


def stage_native(top: Path, binaries: Path, version: str, host: str) -> Path:
    stage_common(top)
    (top / "bin").mkdir()
    for name in BINARIES:
        shutil.copy(binaries / name, top / "bin")
    output(binaries / "checkride", "man", top / "share/man/man1")
    for shell, path in COMPLETIONS.items():
        write(top / "share" / path, output(binaries / "checkride", "completions", shell))
    # With `os` and `cpu`, npm would refuse a repo that lists another platform's archive too.
    manifest = {
        "name": f"checkride-{host}",
        "version": version,
        "description": f"checkride's binaries for {host}",
        "license": "Apache-2.0",
        "preferUnplugged": True,
    }
    write(top / "package.json", json.dumps(manifest, indent=2) + "\n")
    return top


def stage_npm(scratch: Path, version: str) -> Path:
    top = stage_common(shutil.copytree(ROOT / "crates/library/npm", scratch / "package"))
    shutil.copytree(ROOT / ".claude-plugin", top / ".claude-plugin")
    # Anyone could take these names in a registry, so no manager may look them up. npm does that
    # even for optional `peerDependencies`; pnpm and yarn take this key alone as optional peers.
    manifest = json.loads((top / "package.json").read_text()) | {
        "version": version,
        "peerDependenciesMeta": {f"checkride-{it}": {"optional": True} for it in PLATFORMS},
    }
    write(top / "package.json", json.dumps(manifest, indent=2) + "\n")
    return top


def stage_common(top: Path) -> Path:
    shutil.copytree(ROOT / "schema", top / "schema")
    for name in ["LICENSE", "README.md"]:
        shutil.copy(ROOT / name, top)
    return top


def pack(top: Path, file: Path) -> None:
    def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid, entry.gid, entry.uname, entry.gname, entry.mtime = 0, 0, "", "", MTIME
        entry.mode = 0o755 if entry.mode & 0o100 else 0o644
        return entry

    zipped = gzip.GzipFile(file, "wb", compresslevel=6, mtime=0)
    with zipped, tarfile.open(fileobj=zipped, mode="w") as tar:
        tar.add(top, top.name, filter=anonymous)


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")


def output(*argv: str | Path) -> str:
    done = subprocess.run(argv, cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    if done.returncode != 0:
        sys.exit(f"release: {argv[0]} {argv[1]} failed")
    return done.stdout


if __name__ == "__main__":
    main()
