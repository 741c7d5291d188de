#!/bin/sh
# The steps that a check never takes for you.
set -eu
cd "$(dirname "$0")/.."

pnpm install --offline
cargo generate-lockfile --offline --manifest-path ledger/Cargo.toml
tofu -chdir=infra init -backend=false
