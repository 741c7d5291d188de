//! Reads one of the repo's own command lines as a check by one of our adapters.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::sync::LazyLock;

use checkride_model::Pack;

use crate::adapter::Adapter;
use crate::command_line::Call;
use crate::flags::{self, is_listed, without};
use crate::{packs, tools};

/// The words of an adapter's line that stand for "everything".
const EVERYTHING: &str = ". {files} {go-packages}";

/// The flags that rewrite files, whichever tool has them.
const FIXES: &str = "--fix --write --write-changes --suppress-all --prune-suppressions";

/// The flags that name a place for a report, a profile, a cache or a build, whichever tool has them.
const OUTPUTS: &str = "--output-file= --output-dir= --out-dir= --out-file= --target-dir= \
    --artifact-dir= --cache-dir= --cache-directory= --cache-location= --cache-file= \
    --coverage-dir= --coverage-directory= --log-file= --log-path= --junit-xml= --sarif-file= \
    --cpu-profile= --mem-profile= --cpu-profile-path= --mem-profile-path= --trace-path=";

/// The flags that add a kind of check to a run of tests, and go with any others.
const ADDITIONS: [&str; 2] = ["--coverage", "--typecheck"];

/// How a tool's command line is written, in lists that [`flags`] reads.
pub(crate) struct Usage {
    /// The program and subcommand. With none, those that the adapter runs.
    pub names: &'static [&'static str],
    /// A flag without which the line is not this adapter's.
    pub only_with: &'static str,
    /// The words with which it checks nothing, besides `--help`.
    pub declines: &'static str,
    /// Its short flags that take no value, if it takes several in one word.
    pub switches: &'static str,
    /// Whether it also takes the start of a long flag for the whole. Its own lists must then name
    /// those of `FIXES` and `OUTPUTS` that it has.
    pub takes_prefixes: bool,
    /// Whether it imports the repo's code though it runs no tests, so that `python -m` matters.
    pub imports: bool,
    /// A variable from which it takes further flags.
    pub variable: &'static str,
    /// The flags that choose how it reports, or that have it watch, cache or check only a share,
    /// besides `OUTPUTS`.
    pub drops: &'static str,
    /// The flags that have it rewrite files, besides `FIXES`.
    pub fixes: &'static str,
    /// The words of the adapter's own line that choose what is checked, and so give way.
    pub defaults: &'static str,
    /// The flags with which a closed tool reads no further.
    pub keeps_closed: &'static str,
    /// The flags that only add to what it checks, so that a line with them stands for one without.
    pub adds_only: &'static str,
    /// Takes out a flag without which it would check all that it does, and more.
    pub widen: fn(&mut Vec<String>),
    /// A flag with which it leaves out of a list of files just what it would leave out of a walk.
    pub obeys_excludes: &'static str,
    /// Settles what no list can, before the lists apply. `Err` says why it cannot run here.
    pub adjust: fn(&mut Invocation) -> Result<(), String>,
}

impl Usage {
    pub const PLAIN: Self = Self {
        names: &[],
        only_with: "",
        declines: "",
        switches: "",
        takes_prefixes: false,
        imports: false,
        variable: "",
        drops: "",
        fixes: "",
        defaults: "",
        keeps_closed: "",
        adds_only: "",
        widen: |_| {},
        obeys_excludes: "",
        adjust: |_| Ok(()),
    };

    /// The `adjust` of a tool that a working environment need not have.
    pub fn may_be_absent(it: &mut Invocation) -> Result<(), String> {
        it.is_fetched = true;
        Ok(())
    }
}

/// What a command of the repo's asks of an adapter.
#[derive(Clone)]
pub(crate) struct Invocation {
    pub pack: Pack,
    pub adapter: &'static Adapter,
    /// The name by which it was recognised.
    pub name: &'static str,
    /// A subcommand that takes the place of the adapter's.
    pub verb: Option<&'static str>,
    pub args: Vec<String>,
    /// The same before any was left out.
    pub typed_args: Vec<String>,
    /// Where an argument has it run, from the command's directory.
    pub dir: Option<String>,
    /// Whether it was written as a fixer, which shows less of what the repo enforces.
    pub is_fixer: bool,
    /// Whether it leaves output that a later command may use, which the check will not.
    pub builds: bool,
    /// Whether Python starts it as a module, and so imports from the directory.
    pub is_module: bool,
    /// Whether its launcher downloads it, so that it need not be installed.
    pub is_fetched: bool,
    /// Whether it checks what the adapter does by default, besides what `args` name.
    pub checks_everything: bool,
    /// Whether each file of its list gets a run of its own.
    pub one_by_one: bool,
    /// Why it cannot run here.
    pub obstacle: Option<String>,
}

struct Name {
    pack: Pack,
    adapter: &'static Adapter,
    text: &'static str,
    words: Vec<&'static str>,
}

/// The most particular first.
static NAMES: LazyLock<Vec<Name>> = LazyLock::new(|| {
    let mut all = Vec::new();
    for (pack, adapter) in packs::adapters().filter(|(_, it)| it.wrapper.is_none()) {
        let own = Some(adapter.run.head()).filter(|it| !it.is_empty() && !it.starts_with("pnpm"));
        let own = own.filter(|_| adapter.usage.names.is_empty());
        for text in adapter.usage.names.iter().copied().chain(own) {
            let words = match text.strip_prefix("cargo-") {
                Some(rest) => ["cargo"].into_iter().chain(rest.split(' ')).collect(),
                None => text.split(' ').collect(),
            };
            all.push(Name { pack, adapter, text, words });
        }
    }
    all.sort_by_key(|it| (usize::MAX - it.words.len(), it.adapter.usage.only_with.is_empty()));
    all
});

impl Invocation {
    /// `None` if the words run no check that we know.
    pub fn read(words: &[String]) -> Option<Self> {
        let mut call = Call::in_words(words)?;
        let obstacle = tools::normalise(&mut call).err();
        let name = NAMES.iter().find(|name| {
            let (verbs, flag) = (&name.words[1..], name.adapter.usage.only_with);
            name.words[0] == call.program
                && call.args.get(..verbs.len()).is_some_and(|it| it == verbs)
                && (flag.is_empty() || call.has(flag))
        })?;
        let (args, usage) = (call.args.split_off(name.words.len() - 1), name.adapter.usage);
        let mut read = Self {
            pack: name.pack,
            adapter: name.adapter,
            name: name.text,
            verb: None,
            typed_args: args.clone(),
            args,
            dir: None,
            is_fixer: false,
            builds: false,
            is_module: call.is_module && (name.adapter.slot == "test" || usage.imports),
            is_fetched: call.is_fetched,
            checks_everything: false,
            one_by_one: false,
            obstacle,
        };
        read.spell_out();
        if read.has("--help --version") || read.has(usage.declines) {
            return None;
        }
        if let Err(cause) = (usage.adjust)(&mut read) {
            read.obstacle = Some(cause);
        }
        read.keep_to_checking();
        read.args.pop_if(|last| last == "--");
        Some(read)
    }

    /// Takes out of the tool's variable the flags that its line would lose.
    pub fn restrict(&self, env: &mut [(String, String)]) {
        for (_, value) in env.iter_mut().filter(|it| it.0 == self.adapter.usage.variable) {
            let Some(given) = shlex::split(value) else { continue };
            let mut read = Self { args: given.clone(), ..self.clone() };
            read.spell_out();
            read.keep_to_checking();
            // Go takes a quote only before a whole flag, and shlex would quote each `=`.
            let quoted = |word: &String| match word.contains([' ', '\'', '"', '\\']) {
                true => shlex::try_quote(word).unwrap_or_default().into_owned(),
                false => word.clone(),
            };
            if read.args != given {
                *value = Vec::from_iter(read.args.iter().map(quoted)).join(" ");
            }
        }
    }

    /// Gives each flag a word of its own and its full name, so that the lists find it.
    fn spell_out(&mut self) {
        let usage = self.adapter.usage;
        if usage.switches.is_empty() {
            return;
        }
        let own = [usage.declines, usage.fixes, usage.drops, &self.our_flags()].join(" ");
        self.args = flags::unbundled(&self.args, usage.switches, &own);
        if usage.takes_prefixes {
            flags::complete(&mut self.args, &own);
        }
    }

    fn keep_to_checking(&mut self) {
        let usage = self.adapter.usage;
        self.is_fixer |= self.remove(usage.fixes);
        self.remove(usage.drops);
        self.is_fixer |= self.remove(FIXES);
        self.remove(OUTPUTS);
        self.remove(&self.our_flags());
    }

    pub fn has(&self, flags: &str) -> bool {
        self.args.iter().any(|word| is_listed(flags, word))
    }

    /// Takes out these flags with their values, and tells whether there was one.
    pub fn remove(&mut self, flags: &str) -> bool {
        let kept = without(&self.args, flags);
        let found = kept.len() < self.args.len();
        self.args = kept;
        found
    }

    /// What follows the tool in one of its adapter's lines, with the repo's arguments for ours.
    pub fn applied_to(&self, line: &[String], head: usize) -> Vec<String> {
        let is_among = |list: &str, word: &str| list.split(' ').any(|it| it == word);
        let (paths, flags): (Vec<_>, Vec<_>) = line[head..]
            .iter()
            .filter(|word| !is_among(self.adapter.usage.defaults, word))
            .partition(|word| is_among(EVERYTHING, word));
        let mut words = line[..head].to_vec();
        if let Some(verb) = self.verb {
            words[head - 1] = verb.to_owned();
        }
        let paths = paths.into_iter().filter(|_| self.checks_everything);
        words.extend(flags.into_iter().chain(&self.args).chain(paths).cloned());
        words
    }

    /// Whether it asks for nothing that the adapter's own line does not.
    pub fn has_only_defaults(&self) -> bool {
        let usage = self.adapter.usage;
        let is_default = |word: &String| usage.defaults.split(' ').any(|it| it == word);
        without(&self.args, "--locked").iter().all(is_default)
    }

    /// Whether running this makes it needless to run `other`.
    pub fn stands_for(&self, other: &Self) -> bool {
        let mut wider = other.clone();
        (other.adapter.usage.widen)(&mut wider.args);
        self.repeats(other) || self.repeats(&wider)
    }

    fn repeats(&self, other: &Self) -> bool {
        let extras = self.adapter.usage.adds_only;
        let paths = |it: &Self| {
            let mut args = without(&it.args, extras);
            args.extend(it.checks_everything.then(|| ".".to_owned()));
            args
        };
        (self.adapter.name, self.verb) == (other.adapter.name, other.verb)
            && self.is_module == other.is_module
            && other.args.iter().all(|word| self.args.contains(word))
            && paths(self) == paths(other)
    }

    /// Whether it walks to all the `files` that a hook gives `other`, and checks them alike.
    pub fn finds_all(&self, other: &Self, files: &[OsString]) -> bool {
        let flag = self.adapter.usage.obeys_excludes;
        let options = |it: &Self| without(&it.args, &format!("{flag} ."));
        // A walk may pass over a hidden file, or a script that has no ending.
        let is_plain = |file: &OsString| {
            let mut names = Path::new(file).iter().map(OsStr::as_encoded_bytes);
            Path::new(file).extension().is_some() && names.all(|name| !name.starts_with(b"."))
        };
        (self.adapter.name, self.verb) == (other.adapter.name, other.verb)
            && other.has(flag)
            && (self.checks_everything || self.args.iter().any(|word| word == "."))
            && options(self) == options(other)
            && files.iter().all(is_plain)
    }

    /// Takes on what `other` adds to the same tests, if one run then does for both.
    pub fn absorb(&mut self, other: &Self) {
        let is_new = |it: &&String| ADDITIONS.contains(&it.as_str()) && !self.args.contains(it);
        let mut both = self.clone();
        both.args.extend(other.args.iter().filter(is_new).cloned());
        if both.stands_for(other) {
            *self = both;
        }
    }

    /// The flags that the adapter gives itself, as a list.
    fn our_flags(&self) -> String {
        let words = self.adapter.run.words();
        let is_default = |word: &str| self.adapter.usage.defaults.split(' ').any(|it| it == word);
        let is_value =
            |word: &str| !word.starts_with('-') && !EVERYTHING.split(' ').any(|it| it == word);
        let flags =
            words.iter().enumerate().filter(|it| it.1.starts_with('-') && !is_default(it.1));
        let entry = |(at, word): (usize, &&str)| match word.split_once('=') {
            Some((flag, "true" | "false")) => flag.to_owned(),
            Some((flag, _)) => format!("{flag}="),
            None if words.get(at + 1).is_some_and(|next| is_value(next)) => format!("{word}="),
            None => (*word).to_owned(),
        };
        Vec::from_iter(flags.map(entry)).join(" ")
    }
}
