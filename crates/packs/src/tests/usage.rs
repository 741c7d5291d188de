//! A repo's command lines, read as checks.

use crate::usage::Invocation;

fn read(line: &str) -> Option<Invocation> {
    Invocation::read(&Vec::from_iter(line.split(' ').map(str::to_owned)))
}

/// The adapter's line with the repo's arguments, before the adapter refines it.
fn applied(line: &str) -> String {
    let read = read(line).unwrap_or_else(|| panic!("{line} is not recognised"));
    assert_eq!(read.obstacle, None, "{line}");
    let run = read.adapter.run;
    let ours = Vec::from_iter(run.words().into_iter().map(str::to_owned));
    read.applied_to(&ours, run.head_length()).join(" ").replace("pnpm exec ", "")
}

#[test]
fn flags_survive_and_ours_take_the_place_of_reporters() {
    for (line, expected) in [
        ("npx eslint src -f unix --max-warnings 0", "eslint --format json src --max-warnings 0"),
        ("eslint --format=stylish --cache -c a.js .", "eslint --format json -c a.js ."),
        ("biome lint --reporter=github", "biome lint --reporter=json"),
        ("biome ci --error-on-warnings .", "biome check --reporter=json --error-on-warnings ."),
        ("oxlint -D correctness", "oxlint --format=json -D correctness"),
        ("go test -v --race -coverprofile c.out ./...", "go test -json -race ./..."),
        ("gotestsum --format dots -- -tags e2e ./a", "go test -json -tags e2e ./a"),
        ("go build -o bin/a -tags x ./cmd/a", "go build -o /dev/null -json -tags x ./cmd/a"),
        ("go run honnef.co/go/tools/cmd/staticcheck@v1 ./...", "staticcheck -f json ./..."),
        (
            "cspell lint --cache --no-progress -u **",
            "cspell --no-progress --no-summary --reporter=default **",
        ),
        ("gofmt -s -d", "gofmt -l -s ."),
        (
            "cargo +stable --locked test --all --all-features -- --nocapture",
            "cargo test --offline --no-fail-fast --workspace --all-features --locked",
        ),
        ("cargo test --doc -v", "cargo test --offline --doc"),
        (
            "cargo clippy --tests -- -W clippy::all",
            "cargo-clippy --offline --message-format=json --tests -- -W clippy::all",
        ),
        ("cargo build --release", "cargo check --offline --message-format=json --release"),
        ("cargo fmt --all -- --check", "cargo-fmt --check --all"),
        ("uv run --group t python -I -m pytest -vv -ra --junitxml a.xml t", "pytest -q t"),
        ("coverage run -m pytest --cov --cov-report xml tests", "pytest -q tests --cov"),
        ("poetry run mypy --strict --pretty src", "mypy --output json --strict src"),
    ] {
        assert_eq!(applied(line), expected);
    }
}

#[test]
fn a_fixing_watching_or_updating_form_becomes_the_check() {
    for (line, check) in [
        ("eslint --fix src", "eslint src"),
        ("prettier -w --cache src", "prettier --check src"),
        ("biome check --write --unsafe", "biome check"),
        ("vitest --watch -u", "vitest run"),
        ("jest --watchAll=false -u --shard 1/2", "jest"),
        ("tsc --noEmit -w --pretty true", "tsc --noEmit"),
        ("ruff check --fix --exit-non-zero-on-fix", "ruff check ."),
        ("ruff format", "ruff format --check ."),
        ("pytest --snapshot-update --lf", "pytest"),
        ("cargo clippy --fix --allow-dirty", "cargo clippy"),
        ("golangci-lint run --fix ./...", "golangci-lint run ./..."),
        ("go fmt ./...", "gofmt -l ."),
        ("shfmt -l -w a.sh", "shfmt -d a.sh"),
    ] {
        assert_eq!(applied(line), applied(check), "{line}");
    }
}

#[test]
fn what_checks_nothing_is_not_read() {
    for line in [
        "cargo publish",
        "cargo test --no-run",
        "go run ./cmd/staticcheck",
        "go test -bench=. ./...",
        "eslint --print-config a.js",
        "vitest bench",
        "tsc --version",
        "pytest --collect-only",
        "coverage run pytest.py",
        "pnpm install",
        "terraform apply",
    ] {
        assert!(read(line).is_none(), "{line}");
    }
}

#[test]
fn another_toolchain_or_platform_is_an_obstacle() {
    for line in ["cargo +nightly fmt", "cargo test -Zx", "cargo check --target=wasm32-wasip1"] {
        assert!(read(line).unwrap().obstacle.is_some(), "{line}");
    }
}
