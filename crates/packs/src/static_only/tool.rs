//! What in a repo can make a tool that `--static-only` keeps run code or write.

pub(crate) struct StaticTool {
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
    /// Any further reason to skip it, from a config's name in lower case and its text.
    pub skip_reason: fn(&str, &str) -> Option<&'static str>,
    /// Whether it can be sent into `node_modules`, and obey the configs there.
    pub enters_installs: bool,
}

impl StaticTool {
    pub const PLAIN: Self = Self {
        keeps: &[],
        adds: &[],
        refuses: &[],
        configs: &[],
        keys: &[],
        skip_reason: |_, _| None,
        enters_installs: true,
    };
}
