//! Lays out a file that we write as the repo's formatter would, so that its CI accepts the file.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use checkride_model::{Command, Env};

use crate::{Interrupts, Processes, Repo, Request};

pub struct Layout {
    root: PathBuf,
    env: Env,
    formatters: Vec<Command>,
}

impl Layout {
    /// With no formatters if the repo cannot be opened, or none of its code may run.
    pub fn open(request: &Request) -> Self {
        let Request { cwd, env, config, static_only, .. } = request.clone();
        let plain = Request { cwd, env, config, ..Request::default() };
        match (!static_only).then(|| Repo::open(&plain, &mut |_| {})) {
            Some(Ok(repo)) => Self::of(&repo),
            _ => Self { root: plain.cwd, env: plain.env, formatters: Vec::new() },
        }
    }

    pub fn of(repo: &Repo) -> Self {
        let formatters = checkride_packs::formatters(&repo.config, &repo.context());
        Self { root: repo.request.cwd.clone(), env: repo.request.env.clone(), formatters }
    }

    /// For a file whose whole text is ours. `path` is from the root.
    pub fn whole(&self, path: &str, text: &str) -> String {
        self.formatted(path, self.indented(path, text))
    }

    /// For a file that may hold the user's text, which stays as it is unless it was formatted.
    pub fn edited(&self, path: &str, text: &str) -> String {
        match self.read(path) {
            _ if !path.ends_with(".json") && !path.ends_with(".md") => text.to_owned(),
            None => self.whole(path, text),
            Some(old) if self.formatted(path, old.clone()) == old => {
                self.formatted(path, text.to_owned())
            }
            Some(_) => text.to_owned(),
        }
    }

    /// For the formatters that we do not know: JSON keeps the file's indentation, or takes the repo's.
    fn indented(&self, path: &str, text: &str) -> String {
        let of_file = |path| Some(indent_of(&self.read(path)?)?.to_owned());
        let of_editors = || checkride_packs::editor_indent(&self.read(".editorconfig")?, path);
        let unit = of_file(path).or_else(of_editors).or_else(|| of_file("package.json"));
        let (Some(unit), Some(own), true) = (unit, indent_of(text), path.ends_with(".json")) else {
            return text.to_owned();
        };
        let line = |line: &str| {
            let rest = line.trim_start_matches(own);
            unit.repeat((line.len() - rest.len()) / own.len()) + rest
        };
        text.split_inclusive('\n').map(line).collect()
    }

    fn formatted(&self, path: &str, text: String) -> String {
        self.formatters.iter().fold(text, |text, it| self.filter(it, path, &text).unwrap_or(text))
    }

    /// `None` if the formatter fails, or changes more than the layout.
    fn filter(&self, formatter: &Command, path: &str, text: &str) -> Option<String> {
        let mut input = tempfile::NamedTempFile::new().ok()?;
        input.write_all(text.as_bytes()).ok()?;
        let mut argv = Vec::from(["sh", "-c", r#"exec "$@" <"$0""#].map(OsString::from));
        argv.push(input.path().into());
        argv.extend_from_slice(&formatter.argv);
        argv.last_mut()?.push(path);
        let mut env = self.env.clone();
        env.0.extend(formatter.env.iter().cloned());
        let mut processes = Processes::new(Interrupts::Leave).ok()?;
        let output = processes.probe(argv, self.root.clone(), env).ok()?;
        let laid_out = String::from_utf8(output.stdout).ok()?;
        let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).ok();
        let letters = |text: &str| text.replace(|it: char| !it.is_alphanumeric(), "");
        let says_the_same = match json(text) {
            None => letters(text) == letters(&laid_out),
            value => value == json(&laid_out),
        };
        let has_passed = matches!(output.end, checkride_exec::End::Exited(0));
        (has_passed && says_the_same && !laid_out.is_empty()).then_some(laid_out)
    }

    fn read(&self, path: &str) -> Option<String> {
        String::from_utf8(crate::read_whole(&self.root.join(path)).ok()?).ok()
    }
}

/// That of the first indented key.
fn indent_of(json: &str) -> Option<&str> {
    let indents = json.lines().filter_map(|line| Some(line.split_once('"')?.0));
    indents.into_iter().find(|it| !it.is_empty() && it.trim_matches([' ', '\t']).is_empty())
}
