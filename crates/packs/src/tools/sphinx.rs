//! Sphinx, whose build fails on a broken config, and under `-W` on a broken reference. It runs where a
//! command asks.

use checkride_findings::pattern;
use checkride_model::{Action, RelPath};

use super::NO_SIGNAL;
use crate::adapter::{Adapter, Run};
use crate::command_line::Call;
use crate::commands::operands;
use crate::globs;
use crate::resolve::Draft;
use crate::usage::{Invocation, Usage};

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "sphinx",
    slot: "lint",
    description: "Documentation (sphinx-build)",
    detect: NO_SIGNAL,
    run: Run::Tool("sphinx-build . .check-site -E"),
    refine: Some(refine),
    usage: &Usage {
        names: &["sphinx-build", "sphinx", "sphinx.cmd.build"],
        imports: true,
        switches: "aECnvqQNWT",
        drops: "-d= --doctree-dir= -w= --warning-file= --color -P --pdb",
        defaults: SITE,
        adjust,
        ..Usage::PLAIN
    },
    ..Adapter::PLAIN
};

/// Whether the command writes pages that a later build reads.
pub(crate) fn makes_pages(argv: &[String]) -> bool {
    let is_a_maker = |name: &str| pattern!("apidoc$|^(sphinx-autogen|doxygen)$").is_match(name);
    Call::in_words(argv).is_some_and(|call| is_a_maker(&call.program))
}

const SITE: &str = ".check-site";
const OPTIONS: &str = "-b --builder -j --jobs -d --doctree-dir -c --conf-dir -D --define -A \
    --html-define -t --tag -w --warning-file";
/// The others need the network or further programs, or check nothing.
const BUILDERS: [&str; 7] = ["html", "dirhtml", "singlehtml", "doctest", "dummy", "man", "text"];

fn adjust(it: &mut Invocation) -> Result<(), String> {
    it.is_fetched = true;
    if let Some(first) = it.args.first_mut().filter(|first| *first == "-M") {
        *first = "-b".to_owned();
    }
    let builder = crate::flags::only(&it.args, "-b= --builder=").pop().unwrap_or("html".to_owned());
    let builder = builder.trim_start_matches("--builder=").trim_start_matches("-b");
    if !BUILDERS.contains(&builder) {
        return Err(format!("checkride does not run Sphinx's {builder} builder"));
    }
    // By its address, since an option may have the same word as its value.
    let output = operands(&it.args, OPTIONS).0.get(1).map(|it| it.as_ptr());
    let at = it.args.iter().position(|word| Some(word.as_ptr()) == output);
    it.args[at.ok_or("it names no output directory")?] = SITE.to_owned();
    Ok(())
}

/// Its extensions may read any file, and write where they like.
fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    let cx = &draft.info.cx;
    let dirs = draft.words.iter().filter_map(|word| draft.root.resolve(word));
    let mut configs = dirs.filter_map(|dir| cx.text(&cx.absolute(&dir.join("conf.py"))).ok());
    if configs.any(|text| pattern!(r"(?m)^[^#\n]*intersphinx_mapping").is_match(&text)) {
        return Err(Action::Skip("intersphinx needs the network".to_owned()));
    }
    draft.command.in_copy = true;
    draft.inputs.always.push(globs::exactly(&RelPath::root()));
    Ok(())
}
