//! vale, for prose style.

mod keying;
mod parse;

use checkride_model::Action;

use crate::adapter::{Adapter, Executable, Home, Nested, Run, Signal};
use crate::node::config_text;
use crate::resolve::Draft;
use crate::static_only::StaticTool;
use crate::unseen;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "vale",
    slot: "prose",
    description: "Prose style (vale)",
    detect: &[Signal::Files(VALE_CONFIGS)],
    run: Run::Tool("vale --no-global --output=JSON ."),
    output_file: Some("prose.json"),
    findings_exit: &[1],
    configs: VALE_CONFIGS,
    home: &[
        Home::Config("vale/.vale.ini"),
        Home::File(".local/share/vale/styles"),
        Home::Under("XDG_DATA_HOME", "vale/styles"),
        Home::Under("VALE_CONFIG_PATH", ""),
        Home::Under("VALE_STYLES_PATH", ""),
    ],
    refine: Some(refine),
    parse: Some(parse::parse),
    keying: Some(&keying::KEYING),
    when_static: Some(&StaticTool {
        configs: &[".vale", "_vale", "vale.ini", "*.yml"],
        skip_reason: vale_scripts,
        ..StaticTool::PLAIN
    }),
    nested_repos: Nested::Entered,
    usage: &USAGE,
    config_words: &[".vale/"],
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage { declines: "sync ls-* -v", ..Usage::PLAIN };

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "vale",
    mise: &["vale", "aqua:vale-cli/vale"],
    install: "run: mise use vale",
};

const VALE_CONFIGS: &[&str] = &[".vale.ini", "_vale.ini", "vale.ini", ".vale", "_vale"];

fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    add_styles(draft);
    let Some(name) = &draft.entry.exemplars else { return Ok(()) };
    let files = draft.info.cx.files;
    let fault = match draft.root.resolve(name) {
        None => "is outside the repo",
        Some(dir) if !files.is_dir(&dir) => "is missing",
        Some(dir) if files.find(&dir, &|_| true).is_empty() => "has no files",
        Some(_) => return Ok(()),
    };
    Err(Action::Refuse(format!(
        "the exemplars directory {name} {fault}. Put the prose to imitate there, or remove `exemplars`."
    )))
}

/// Vale's rules may lie outside the repo.
fn add_styles(draft: &mut Draft<'_>) {
    let cx = draft.info.cx;
    let text = config_text(draft, VALE_CONFIGS).unwrap_or_default();
    let settings = text.lines().filter_map(|line| line.split_once('='));
    for (_, name) in settings.filter(|(key, _)| key.trim() == "StylesPath") {
        unseen::add_named(draft, &cx.absolute(draft.root), name.trim().trim_matches('"'));
    }
}

fn vale_scripts(name: &str, text: &str) -> Option<&'static str> {
    if name.ends_with(".yml") {
        let is_script = |rule: &yaml_rust2::Yaml| rule["extends"].as_str() == Some("script");
        let rules = crate::yaml::load(text);
        // An escape can spell the key in another way.
        let may_name_it = text.contains("extends") || text.contains('\\');
        let may_be = rules.map_or(may_name_it, |all| all.iter().any(is_script));
        return may_be.then_some("is a rule that runs a script");
    }
    let strays = |line: &str| {
        let path =
            line.split_once(['=', ':']).map_or("", |(_, path)| path.trim_matches([' ', '"']));
        line.contains("StylesPath")
            && (path.starts_with(['/', '~'])
                || path.contains("..")
                || path.contains("node_modules"))
    };
    let starts_more = text.contains("Transform") || text.contains("NLPEndpoint");
    (text.lines().any(strays) || starts_more).then_some("takes styles or tools from elsewhere")
}
