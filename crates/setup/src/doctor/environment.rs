//! The rows for Node, the package manager, git, tracing and installs.

use std::ffi::OsStr;
use std::io::Read;

use checkride_engine::{Error, Processes, Repo, Tracing};
use checkride_exec::{End, find_program};
use checkride_model::summary::PinSource;
use checkride_model::{Action, Check};
use checkride_packs::{Facts, Install};
use nodejs_semver::{Range, Version};

use super::{Category, Row, Status};

pub(super) fn rows(
    repo: &Repo,
    facts: &Facts,
    processes: &mut Processes,
) -> Result<Vec<Row>, Error> {
    let plan = &repo.graph.plan;
    let needs_node = (0..plan.steps.len()).any(|step| runs_on_node(repo, plan.check(step)));
    // A manager obeys the repo's settings, which can name the repo's own programs.
    let installs = if repo.request.static_only { &[] } else { &facts.installs[..] };
    let mut prober = Prober { repo, processes };
    let mut rows = Vec::new();
    if needs_node || !facts.installs.is_empty() {
        let range = facts.installs.first().and_then(|it| it.engines["node"].as_str());
        let node = prober.row("node", needs_node, range, None)?;
        let pin = node_pin(repo, node.found.as_deref());
        rows.extend([node].into_iter().chain(pin));
    }
    for install in installs {
        if rows.iter().all(|row| row.name != install.manager) {
            let oldest = (install.manager == "pnpm").then_some(">=9");
            let range = install.engines[install.manager].as_str().or(oldest);
            rows.push(prober.row(install.manager, true, range, Some(install))?);
        }
    }
    rows.push(prober.row("git", true, None, None)?);
    if facts.installs.iter().all(|install| !install.dir.is_root()) {
        let row = Row::new(Category::Env, "harness", false);
        rows.push(match facts.pins_checkride {
            true => row.found("checkride is pinned by mise"),
            false => Row { status: Status::NotApplicable, ..row.found("checkride is not pinned") },
        });
    }
    rows.push(tracing_row(repo));
    rows.extend(installs.iter().map(install_row));
    Ok(rows)
}

fn tracing_row(repo: &Repo) -> Row {
    let row = Row::new(Category::Env, "tracing", false);
    if repo.graph.settings.tracing == Tracing::Off {
        let found = "off by CHECKRIDE_TRACE, so each check counts by its declared scope";
        return Row { status: Status::NotApplicable, ..row.found(found) };
    }
    match checkride_exec::can_trace() {
        Ok(()) => row.found("checks are traced"),
        Err(cause) => row.found(format!("checks are not traced, since {cause}")).flawed(
            Status::Outdated,
            "A check that runs the repo's code reruns after any change in the repo, unless its entry or target has `reads` or `inputs`.",
        ),
    }
}

fn runs_on_node(repo: &Repo, check: &Check) -> bool {
    let Action::Spawn(command) = &check.action else { return false };
    let Some(name) = command.argv.first() else { return false };
    let names_node = |program| {
        let mut start = [0; 64];
        let read = std::fs::File::open(program).and_then(|mut file| file.read(&mut start));
        let text = String::from_utf8_lossy(&start[..read.unwrap_or(0)]).into_owned();
        text.lines().next().is_some_and(|line| line.starts_with("#!") && line.contains("node"))
    };
    let root = check.root.under(&repo.request.cwd);
    ["node", "npm", "npx", "pnpm", "yarn"].iter().any(|launcher| name == launcher)
        || name == "mise"
            && command.argv.iter().any(|it| it.as_encoded_bytes().starts_with(b"npm:"))
        || command.pin_source == Some(PinSource::JsLockfile) && name != "bun" && name != "bunx"
        || find_program(name, &root, &repo.request.env).is_some_and(names_node)
}

struct Prober<'a> {
    repo: &'a Repo,
    processes: &'a mut Processes,
}

impl Prober<'_> {
    /// Asks `program` for its version, as the manager of `install` if it is one.
    fn row(
        &mut self,
        program: &str,
        required: bool,
        range: Option<&str>,
        install: Option<&Install>,
    ) -> Result<Row, Error> {
        let expected = range.map(str::to_owned);
        let row = Row { expected, ..Row::new(Category::Env, program, required) };
        let (root, mut env) = (&self.repo.request.cwd, self.repo.request.env.clone());
        env.0.extend(install.into_iter().flat_map(|install| install.env.clone()));
        let cwd = install.map_or(root.clone(), |install| install.dir.under(root));
        if find_program(OsStr::new(program), &cwd, &env).is_none() {
            return Ok(
                row.flawed(Status::Missing, format!("Install {program}, and put it on PATH."))
            );
        }
        let output = self.processes.probe(vec![program.into(), "--version".into()], cwd, env)?;
        let said = String::from_utf8_lossy(&output.stdout);
        let mut words = said.split_whitespace().map(|word| word.trim_start_matches('v'));
        let version = words.find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        let Some(version) = version.filter(|_| matches!(output.end, End::Exited(0))) else {
            let complaint = String::from_utf8_lossy(&output.stderr);
            let cause = complaint.trim().lines().next().unwrap_or("it gave no version");
            return Ok(
                row.flawed(Status::Unknown, format!("`{program} --version` failed: {cause}"))
            );
        };
        let row = row.found(version);
        Ok(match range.map(|range| (range, satisfies(version, range))) {
            None | Some((_, Some(true))) => row,
            Some((range, Some(false))) => {
                row.flawed(Status::Outdated, format!("Install a {program} in the range {range}."))
            }
            Some((range, None)) => {
                let hint = format!("{version} cannot be compared with {range:?}; check `engines`.");
                row.flawed(Status::Unknown, hint)
            }
        })
    }
}

fn satisfies(version: &str, range: &str) -> Option<bool> {
    Some(Range::parse(range).ok()?.satisfies(&Version::parse(version).ok()?))
}

/// Checks run on the Node on `PATH`, whatever a version file says.
fn node_pin(repo: &Repo, running: Option<&str>) -> Option<Row> {
    let (file, wanted) = [".nvmrc", ".node-version"].into_iter().find_map(|name| {
        let path = Some(repo.request.cwd.join(name)).filter(|path| path.is_file())?;
        let text = std::fs::read_to_string(path).ok()?;
        let lines = text.trim_start_matches('\u{feff}').lines();
        let mut values = lines.filter_map(|line| line.split('#').next()).map(str::trim);
        Some((name, values.find(|value| !value.is_empty())?.to_owned()))
    })?;
    let row = Row {
        found: running.map(str::to_owned),
        expected: Some(wanted.clone()),
        ..Row::new(Category::Env, "node pin", false)
    };
    Some(match running.and_then(|version| satisfies(version, &wanted)) {
        Some(true) => row,
        Some(false) => {
            row.flawed(Status::Outdated, format!("Switch to the Node that {file} names."))
        }
        // An alias, such as `lts/*`.
        None => Row { status: Status::NotApplicable, ..row },
    })
}

fn install_row(install: &Install) -> Row {
    let Install { dir, manager, .. } = install;
    let (name, place) = match dir.is_root() {
        true => ("install".to_owned(), String::new()),
        false => (format!("install ({dir})"), format!(" in {dir}")),
    };
    let row = Row::new(Category::Install, name, true);
    let hint = format!("Run `{manager} install`{place}.");
    match (install.has_lockfile, install.is_installed) {
        (true, true) => row.found(format!("installed by {manager}")),
        (true, false) => row.found("not installed").flawed(Status::Missing, hint),
        (false, _) => row.found("no lockfile").flawed(Status::Missing, hint),
    }
}
