//! The adapters that `--static-only` keeps, and what in a repo can make each run code or write.

pub(super) struct StaticTool {
    pub name: &'static str,
    /// The arguments without which it would write.
    pub keeps: &'static [&'static str],
    /// Appended to its arguments.
    pub adds: &'static [&'static str],
    /// Arguments that make it start other programs.
    pub refuses: &'static [&'static str],
    /// How the names of its configs begin, in lower case.
    pub configs: &'static [&'static str],
    /// The keys of a config that load code, write, or lead to a config that we do not find.
    pub keys: &'static [&'static str],
    /// Any further cause for doubt, from a config's name in lower case and its text.
    pub doubt: fn(&str, &str) -> Option<&'static str>,
    /// Whether it can be sent into `node_modules`, and obey the configs there.
    pub enters_installs: bool,
}

const PLAIN: StaticTool = StaticTool {
    name: "",
    keeps: &[],
    adds: &[],
    refuses: &[],
    configs: &[],
    keys: &[],
    doubt: |_, _| None,
    enters_installs: true,
};

const BIOME: StaticTool =
    StaticTool { configs: &["biome.json", ".biome.json"], keys: &["plugins", "extends"], ..PLAIN };

pub(super) const TOOLS: &[StaticTool] = &[
    StaticTool {
        name: "prettier",
        // Without it, prettier deletes its cache from `node_modules`.
        adds: &["--cache-location={out}/prettier-cache"],
        configs: &[".prettierrc", "prettier.config.", "package.json", "package.yaml"],
        keys: &["plugins"],
        doubt: shared_prettier_config,
        enters_installs: false,
        ..PLAIN
    },
    StaticTool { name: "biome", keeps: &["biome check"], ..BIOME },
    StaticTool { name: "biome-format", keeps: &["biome format"], ..BIOME },
    StaticTool {
        name: "oxlint",
        refuses: &["--type-aware"],
        configs: &[".oxlintrc", "oxlint.config."],
        keys: &["jsPlugins", "extends", "typeAware", "typeCheck"],
        ..PLAIN
    },
    StaticTool { name: "ast-grep", configs: &["sgconfig."], keys: &["customLanguages"], ..PLAIN },
    StaticTool {
        name: "markdownlint-cli2",
        configs: &[".markdownlint.", ".markdownlint-cli2.", "package.json"],
        keys: &[
            "customRules",
            "markdownItPlugins",
            "outputFormatters",
            "modulePaths",
            "extends",
            "fix",
        ],
        ..PLAIN
    },
    StaticTool {
        name: "rumdl",
        keeps: &["rumdl check", "--no-cache"],
        configs: &[".rumdl.toml", "rumdl.toml", "pyproject.toml"],
        keys: &["code-block-tools", "code_block_tools", "extends"],
        ..PLAIN
    },
    StaticTool {
        name: "cspell",
        adds: &["--no-cache"],
        configs: &["cspell.", ".cspell.", "package.json"],
        keys: &["import", "reporters", "usePnP"],
        ..PLAIN
    },
    StaticTool { name: "typos", ..PLAIN },
    StaticTool {
        name: "vale",
        configs: &[".vale", "_vale", "vale.ini", "*.yml"],
        doubt: vale_scripts,
        ..PLAIN
    },
    StaticTool { name: "shellcheck", ..PLAIN },
    StaticTool { name: "shfmt", ..PLAIN },
    StaticTool { name: "gofmt", ..PLAIN },
    StaticTool {
        name: "ruff",
        keeps: &["ruff check"],
        // A config can turn fixing on.
        adds: &["--no-fix", "--no-fix-only"],
        ..PLAIN
    },
    StaticTool { name: "ruff-format", keeps: &["ruff format", "--check"], ..PLAIN },
    StaticTool { name: "terraform-fmt", keeps: &["fmt -check"], ..PLAIN },
    StaticTool { name: "tflint", configs: &[".tflint."], doubt: tflint_plugins, ..PLAIN },
    StaticTool {
        name: "trivy-config",
        keeps: &["trivy config", "--cache-dir {out}/trivy-cache"],
        configs: &["trivy.yaml"],
        doubt: |_, _| Some("can name modules, checks and files to write"),
        ..PLAIN
    },
];

fn shared_prettier_config(name: &str, text: &str) -> Option<&'static str> {
    let is_table = name.ends_with(".toml")
        || name != "package.yaml"
            && (text.trim_start().starts_with('{')
                || crate::yaml::load(text)
                    .is_some_and(|all| all.iter().all(|it| it.as_str().is_none())));
    (!is_table).then_some("may name a shared config")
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

fn tflint_plugins(name: &str, text: &str) -> Option<&'static str> {
    let words: Vec<_> = super::configs::words(text).collect();
    let is_foreign = |pair: &[&str]| pair[0] == "plugin" && pair[1] != "terraform";
    let loads = name == ".tflint.d"
        || words.iter().any(|word| ["source", "version", "plugin_dir"].contains(word))
        || words.windows(2).any(is_foreign)
        || name.ends_with(".json") && words.contains(&"plugin");
    loads.then_some("brings plugins")
}
