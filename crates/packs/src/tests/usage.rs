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
        ("cargo build --release", "cargo build --offline --message-format=json --release"),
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
fn a_flag_is_found_in_each_spelling_that_its_tool_takes() {
    for (line, check) in [
        ("codespell -wq3", "codespell -q3"),
        ("codespell -wH", "codespell -H"),
        ("codespell -Hwi2 --wr --inter=1", "codespell -H"),
        ("typos -wv", "typos -v"),
        ("prettier -uw .", "prettier -u ."),
        ("ast-grep scan -Uj2", "ast-grep scan -j2"),
        ("rumdl check -qf .", "rumdl check ."),
        ("jest -iu --update-snapshot", "jest -i"),
        ("vitest -wu", "vitest"),
        ("knip -pf -W a", "knip -p -W a"),
        ("gofmt --w -s .", "gofmt -s ."),
        ("shfmt -write=true a.sh", "shfmt a.sh"),
        ("ruff check -qoout.txt .", "ruff check ."),
        ("flake8 --output out.txt", "flake8"),
        ("mypy --junit-x a.xml --html=b src", "mypy src"),
        ("tsc -outdir lib --GENERATETRACE t", "tsc"),
    ] {
        assert_eq!(applied(line), applied(check), "{line}");
    }
}

#[test]
fn a_value_is_not_taken_for_flags() {
    for (line, end) in [
        ("codespell -Lwith -HSwww", "-Lwith -H -Swww"),
        ("pytest -nauto -xkfast -o xfail_strict=1", "-nauto -x -kfast -o xfail_strict=1"),
        ("go test -overlay=a -mod vendor", "-overlay=a -mod vendor"),
        ("cargo clippy -- -Dwarnings", "-- -Dwarnings"),
        ("pytest --debug -k a", "-q -k a"),
    ] {
        assert!(applied(line).ends_with(end), "{}", applied(line));
    }
}

#[test]
fn a_flag_that_writes_a_file_is_dropped() {
    for (check, flags) in [
        ("cargo doc", "--target-dir public --config build.target-dir='a'"),
        ("cargo nextest run", "--target-dir=t --timings"),
        ("go test", "-test.coverprofile=c -cpuprofile p -outputdir o -mod mod"),
        ("golangci-lint run", "--trace-path t --cpu-profile-path=c"),
        ("pytest", "--basetemp t --log-file=l --junit-xml j -o cache_dir=c --debug d"),
        ("jest", "--cacheDirectory c --coverage-directory=d --output-file o"),
        ("node --test", "--cpu-prof --cpu-prof-dir p"),
        ("biome lint", "--log-file l"),
        ("knip", "--suppress-all --output-file o"),
        ("fallow health", "--save-snapshot --save-baseline b -o o"),
        ("basedpyright", "--gitlabcodequality q.json"),
    ] {
        assert_eq!(applied(&format!("{check} {flags}")), applied(check));
    }
}

#[test]
fn a_tools_variable_loses_what_its_line_would() {
    let mut env = [("PYTEST_ADDOPTS", "-k 'a b' --junitxml a.xml -x"), ("OTHER", "--junitxml a")]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
    read("pytest").unwrap().restrict(&mut env);
    assert_eq!([&env[0].1, &env[1].1], ["-k 'a b' -x", "--junitxml a"]);
}

#[test]
fn what_checks_nothing_is_not_read() {
    for line in [
        "cargo publish",
        "cargo test --no-run",
        "go run ./cmd/staticcheck",
        "go test -fuzz=. ./...",
        "eslint --print-config a.js",
        "vitest bench",
        "ruff check --add-ignore",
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

#[test]
fn gos_benchmarks_are_a_check_unless_they_leave_out_the_tests() {
    let read = |line: &str| Invocation::read(&shlex::split(line).unwrap()).unwrap();
    assert_eq!(read("go test -race -bench . ./...").obstacle, None);
    assert!(read("go test -run=none -bench=. ./...").obstacle.is_some());
}
