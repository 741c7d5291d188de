//! The commands that change the shell itself, or only print.

use super::{Jump, Shell, Status, own_file};
use crate::commands::reader::Reader;
use crate::commands::scope::Reach;
use crate::commands::text::{GLOB, absolute, among, is_known};

impl Shell {
    /// `None` if `name` is none of them.
    pub(super) fn builtin(
        &mut self,
        reader: &mut Reader<'_>,
        name: &str,
        args: &[String],
    ) -> Option<Status> {
        reader.is_whole &=
            !among("false exit return test [ trap read eval umask ulimit unset", name);
        if among("exit return break", name) {
            reader.may_stop();
        }
        let operands = || args.iter().filter(|it| !it.starts_with('-') || *it == "-");
        match name {
            ":" | "true" | "echo" | "printf" | "trap" | "wait" | "shopt" | "umask" | "ulimit" => {}
            "false" => {
                self.note_exit(reader, "1");
                return Some(Status::False);
            }
            // Whatever a script looks for is taken to be installed.
            "which" | "type" | "hash" => reader.is_whole = false,
            "command" if args.first().is_some_and(|it| among("-v -V", it)) => {
                reader.is_whole = false
            }
            "test" => return Some(self.test(reader, args).into()),
            "[" => return Some(self.test(reader, args.split_last()?.1).into()),
            "cd" | "pushd" | "popd" => self.change_dir(reader, name, operands().next()),
            "set" => {
                if let Some(rest) = args[self.options.take(args)..].strip_prefix(&["--".to_owned()])
                {
                    self.args = rest.to_vec();
                }
            }
            "shift" => {
                let count = args.first().and_then(|it| it.parse().ok()).unwrap_or(1);
                self.args.drain(..self.args.len().min(count));
            }
            "unset" => operands().for_each(|name| self.scope.unset(name)),
            "read" | "getopts" | "mapfile" | "readarray" => {
                if name == "getopts" && self.args.is_empty() {
                    return Some(Status::False);
                }
                let is_input = name != "getopts";
                for name in operands() {
                    let value = reader.unknown_from(&format!("${name}"), is_input);
                    self.scope.set(name, value, Reach::Local);
                }
                return Some(Status::Unknown);
            }
            "exit" | "return" => {
                self.note_exit(reader, args.first().map_or("", String::as_str));
                self.jump = Some(if name == "exit" { Jump::Exit } else { Jump::Return });
                return Some(Some(args.first().is_some_and(|code| code == "0")).into());
            }
            "break" => self.jump = Some(Jump::Break),
            "continue" => self.jump = Some(Jump::Continue),
            "eval" if args.iter().all(|it| is_known(it)) => {
                return Some(self.include(reader, &args.join(" ").replace(GLOB, "")));
            }
            "." | "source" => {
                let Some((file, text)) = own_file(reader, &self.scope, args.first()?) else {
                    reader.is_whole = false;
                    return Some(Status::True);
                };
                let outer = self.scope.get("BASH_SOURCE").unwrap_or(&self.name).to_owned();
                self.scope.set("BASH_SOURCE", absolute(&file), Reach::Local);
                let status = self.include(reader, &text);
                self.scope.set("BASH_SOURCE", outer, Reach::Local);
                self.jump.take_if(|it| *it == Jump::Return);
                return Some(status);
            }
            _ => return None,
        }
        Some(Status::True)
    }

    fn include(&mut self, reader: &mut Reader<'_>, text: &str) -> Status {
        let scope = self.scope.clone();
        reader.nested(&scope, |reader| self.script(reader, text)).unwrap_or(Status::Ran)
    }

    fn change_dir(&mut self, reader: &mut Reader<'_>, name: &str, path: Option<&String>) {
        let path = match path {
            _ if name == "popd" => self.pushed_dirs.pop().flatten(),
            Some(path) if path == "-" => self.last_dir.take(),
            path => path.cloned(),
        };
        self.last_dir = self.scope.cwd();
        self.pushed_dirs.extend((name == "pushd").then(|| self.scope.cwd()));
        let path = path.unwrap_or_else(|| reader.unknown("~"));
        reader.job.change_dir(&mut self.scope, &path);
    }
}
