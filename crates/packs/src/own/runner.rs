//! A command line that runs tasks in the packages of a workspace.

use crate::command_line::Call;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Turbo,
    Nx,
    Lerna,
    Manager,
}

#[derive(Clone)]
pub(super) struct Runner {
    pub kind: Kind,
    pub tasks: Vec<String>,
    /// A command to run in each package, in place of tasks.
    pub command: Vec<String>,
    /// Names or directories, as globs. One with a leading `!` leaves packages out.
    pub filters: Vec<String>,
    /// Passed on to each script.
    pub args: Vec<String>,
    /// The file that takes the place of the root's `turbo.json`.
    pub config: Option<String>,
}

/// The flags of any of them whose value is the next word, besides those that choose packages.
const OPTIONS: &str = "--concurrency --workspace-concurrency --cache --cache-dir --log-order \
    --log-prefix --output-logs --ui --env-mode --token --team --api --reporter --loglevel --base \
    --head --configuration -c --output-style --max-parallel --maxParallel -j --jobs --from \
    --cache-workers --remote-cache-timeout --global-deps";
const CHOOSERS: &str = "--filter -F --workspace --scope --include --projects -p";
const EXCLUDERS: &str = "--exclude --ignore";

impl Runner {
    pub fn read(argv: &[String]) -> Option<Self> {
        let launched = Call::in_words(argv).and_then(|call| {
            let kinds = [("turbo", Kind::Turbo), ("nx", Kind::Nx), ("lerna", Kind::Lerna)];
            Some((kinds.into_iter().find(|it| it.0 == call.program)?, call.args))
        });
        let ((program, kind), words) = match launched {
            Some(found) => found,
            None if ["pnpm", "npm", "yarn", "bun"].contains(&&*argv[0]) => {
                ((&*argv[0], Kind::Manager), argv[1..].to_vec())
            }
            None => return None,
        };
        let (tasks, command, filters, args) = Default::default();
        let mut runner = Self { kind, tasks, command, filters, args, config: None };
        let (plain, is_recursive) = runner.scan(program, &words)?;
        let plain = Vec::from_iter(plain.iter().map(String::as_str));
        let tasks = match (program, &plain[..]) {
            ("turbo", ["watch", ..]) => return None,
            ("turbo", ["run", tasks @ ..] | tasks) => tasks.to_vec(),
            ("nx", ["run-many" | "affected", tasks @ ..]) => tasks.to_vec(),
            ("nx", ["run", target]) => {
                let (project, task) = target.split_once(':')?;
                runner.filters.push(project.to_owned());
                vec![task]
            }
            ("nx", [task, project]) | ("yarn", ["workspace", project, .., task]) => {
                runner.filters.push((*project).to_owned());
                vec![*task]
            }
            ("lerna", ["run", task]) | ("yarn", ["workspaces", .., task]) => vec![*task],
            ("pnpm" | "npm" | "bun", [.., task]) if is_recursive || !runner.filters.is_empty() => {
                let is_a_script = plain.len() > 1 || program != "npm" || *task == "test";
                vec![Some(*task).filter(|_| is_a_script)?]
            }
            _ => return None,
        };
        match &tasks[..] {
            ["exec"] => runner.command = std::mem::take(&mut runner.args),
            _ => runner.tasks = tasks.iter().flat_map(|it| it.split(',')).map(Into::into).collect(),
        }
        Some(runner)
    }

    /// Takes the filters and the scripts' arguments. Gives the other words that are no flags, and
    /// whether a flag asks for every package.
    fn scan(&mut self, program: &str, words: &[String]) -> Option<(Vec<String>, bool)> {
        let among = |list: &str, flag: &str| list.split_whitespace().any(|it| it == flag);
        let (mut plain, mut is_recursive) = (Vec::<String>::new(), false);
        let mut rest = words.iter().peekable();
        while let Some(word) = rest.next() {
            let (flag, joined) =
                word.split_once('=').map_or((&**word, None), |it| (it.0, Some(it.1)));
            let chooses = match (program, flag) {
                ("npm", "-w") => true,
                ("yarn" | "pnpm", "-p") => false,
                _ => among(CHOOSERS, flag),
            };
            if word == "--" {
                break;
            } else if chooses || among(EXCLUDERS, flag) {
                let mut values = vec![joined.or_else(|| rest.next().map(String::as_str))?];
                if program == "nx" {
                    let more = std::iter::from_fn(|| rest.next_if(|it| !it.starts_with('-')));
                    values.extend(more.map(String::as_str));
                    values = values.iter().flat_map(|it| it.split(',')).collect();
                }
                let sign = if chooses { "" } else { "!" };
                self.filters.extend(values.iter().map(|it| format!("{sign}{it}")));
            } else if program == "nx" && among("-t --target --targets", flag) {
                plain.extend(joined.map(Into::into));
            } else if flag == "--root-turbo-json" {
                self.config = joined.map(Into::into).or_else(|| rest.next().cloned());
            } else if among("--dry --dry-run --graph --help", flag) {
                return None;
            } else if among("-r --recursive recursive --workspaces --ws -ws", flag) {
                is_recursive = true;
            } else if flag.starts_with('-') {
                let is_option = joined.is_none() && among(OPTIONS, flag);
                rest.next_if(|next| is_option || next.parse::<u32>().is_ok());
            } else {
                let names_a_package = plain.last().is_some_and(|it| it == "workspace");
                plain.push(word.clone());
                // These give all that follows the script's name to the script.
                let is_verb = among("run run-script workspace workspaces foreach", word);
                if ["pnpm", "yarn", "bun"].contains(&program) && !is_verb && !names_a_package {
                    rest.next_if(|next| *next == "--");
                    break;
                }
            }
        }
        self.args.extend(rest.cloned());
        Some((plain, is_recursive))
    }

    /// The words that run one of its tasks in every package that it chooses, changed or not.
    pub fn words_for(&self, task: &str, argv: &[String]) -> Vec<String> {
        let (left_out, chosen): (Vec<_>, Vec<_>) =
            self.filters.iter().map(String::as_str).partition(|it| it.starts_with('!'));
        let mut flags = Vec::new();
        let head = match self.kind {
            Kind::Manager => return argv.to_vec(),
            Kind::Turbo => {
                let lasting = self.filters.iter().filter(|it| !it.contains('['));
                flags.extend(lasting.map(|it| format!("--filter={it}")));
                "turbo run"
            }
            Kind::Nx => {
                flags.extend(
                    (!chosen.is_empty()).then(|| format!("--projects={}", chosen.join(","))),
                );
                let left_out = Vec::from_iter(left_out.iter().map(|it| &it[1..])).join(",");
                flags.extend((!left_out.is_empty()).then(|| format!("--exclude={left_out}")));
                "nx run-many -t"
            }
            Kind::Lerna => {
                flags.extend(chosen.iter().map(|it| format!("--scope={it}")));
                flags.extend(left_out.iter().map(|it| format!("--ignore={}", &it[1..])));
                "lerna run"
            }
        };
        let words = ["pnpm", "exec"].into_iter().chain(head.split(' ')).chain([task]);
        let dashes = (!self.args.is_empty()).then(|| "--".to_owned());
        words.map(Into::into).chain(flags).chain(dashes).chain(self.args.clone()).collect()
    }
}
