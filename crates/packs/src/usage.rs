//! Reads one of the repo's own command lines as a check by one of our adapters.

use std::sync::LazyLock;

use checkride_model::Pack;

use crate::adapter::Adapter;
use crate::command_line::{Call, is_flag};
use crate::{packs, tools};

/// The words of an adapter's line that stand for "everything".
const EVERYTHING: &str = ". {files} {go-packages}";

/// How a tool's command line is written. Each list is split at its spaces. In one, `--flag=` takes
/// a value, and `--flag*` stands for every flag that starts so.
pub(crate) struct Usage {
    /// The program and subcommand. With none, those that the adapter runs.
    pub names: &'static [&'static str],
    /// A flag without which the line is not this adapter's.
    pub only_with: &'static str,
    /// The words with which it checks nothing, besides `--help`.
    pub declines: &'static str,
    /// The flags that choose how it reports, or that have it watch, cache or check only a share.
    pub drops: &'static str,
    /// The flags that have it rewrite files.
    pub fixes: &'static str,
    /// The words of the adapter's own line that choose what is checked, and so give way.
    pub defaults: &'static str,
    /// The flags with which a closed tool reads no further.
    pub keeps_closed: &'static str,
    /// The flags that only add to what it checks, so that a line with them stands for one without.
    pub adds_only: &'static str,
    /// Settles what no list can, before the lists apply. `Err` says why it cannot run here.
    pub adjust: fn(&mut Invocation) -> Result<(), String>,
}

impl Usage {
    pub const PLAIN: Self = Self {
        names: &[],
        only_with: "",
        declines: "",
        drops: "",
        fixes: "",
        defaults: "",
        keeps_closed: "",
        adds_only: "",
        adjust: |_| Ok(()),
    };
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
        let declines = ["--help --version", usage.declines];
        if args.iter().any(|word| declines.iter().any(|list| listed(list, word).is_some())) {
            return None;
        }
        let mut read = Self {
            pack: name.pack,
            adapter: name.adapter,
            name: name.text,
            verb: None,
            args,
            dir: None,
            is_fixer: false,
            builds: false,
            is_module: call.is_module && name.adapter.slot == "test",
            is_fetched: call.is_fetched,
            checks_everything: false,
            obstacle,
        };
        if let Err(cause) = (usage.adjust)(&mut read) {
            read.obstacle = Some(cause);
        }
        read.is_fixer |= read.remove(usage.fixes);
        read.remove(usage.drops);
        read.remove(&read.our_flags());
        read.args.pop_if(|last| last == "--");
        Some(read)
    }

    pub fn has(&self, flags: &str) -> bool {
        self.args.iter().any(|word| listed(flags, word).is_some())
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

/// If the word is in the list, whether the next word is its value.
fn listed(list: &str, word: &str) -> Option<bool> {
    list.split_whitespace().find_map(|entry| {
        let (flag, has_value) = entry.strip_suffix('=').map_or((entry, false), |it| (it, true));
        let matches = match flag.strip_suffix('*') {
            Some(start) => word.starts_with(start),
            None => word == flag || is_flag(word, flag),
        };
        matches.then(|| has_value && !word.contains('='))
    })
}

/// The words less these flags and their values.
pub(crate) fn without(words: &[String], flags: &str) -> Vec<String> {
    let (mut kept, mut rest) = (Vec::new(), words.iter().peekable());
    while let Some(word) = rest.next() {
        match listed(flags, word) {
            None => kept.push(word.clone()),
            Some(true) => drop(rest.next_if(|next| !next.starts_with("--"))),
            Some(false) => drop(rest.next_if(|next| matches!(next.as_str(), "true" | "false"))),
        }
    }
    kept
}
