//! A rule of the `schema` check.

/// The names of the schemas that are built in.
pub const SHIPPED_SCHEMAS: [&str; 3] =
    ["checkride:agent-skill", "checkride:checkride-config", "checkride:checkride-local"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SchemaRule {
    /// Globs from the repo root. `!` negates.
    pub files: Vec<String>,
    /// A normalised path from the repo root, or one of `SHIPPED_SCHEMAS`.
    pub schema: String,
    /// `None` goes by each file's extension.
    pub format: Option<DataFormat>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataFormat {
    Json,
    Jsonc,
    Yaml,
    /// The YAML at the top of a Markdown page.
    Frontmatter,
}

impl DataFormat {
    pub const NAMED: [(&str, Self); 4] = [
        ("json", Self::Json),
        ("jsonc", Self::Jsonc),
        ("yaml", Self::Yaml),
        ("frontmatter", Self::Frontmatter),
    ];
}
