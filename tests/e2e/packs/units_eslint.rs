//! ESLint, which lints again only the files that an edit can reach.

use serde_json::json;

use super::node::project;
use super::write_all;
use crate::gate::support::{Gate, Run};

/// `exported` reads the module that a file imports, and remembers it. `unique` remembers each file.
const PLUGIN: &str = "import fs from 'node:fs';
const [texts, seen] = [{}, new Set()];
const exported = { create: (context) => ({ ImportDeclaration(node) {
  const file = `src/${node.source.value}`;
  if (!fs.existsSync(file)) return context.report({ node, message: 'missing' });
  if (node.specifiers.length === 0) return;
  if (!(texts[file] ??= fs.readFileSync(file, 'utf8')).includes('export')) context.report({ node, message: 'empty' });
} }) };
const unique = { create: (context) => ({ Literal(node) {
  if (seen.has(node.value)) context.report({ node, message: 'twice' });
  seen.add(node.value);
} }) };
export default { meta: { name: 'NAME' }, rules: { exported, unique } };
";

/// Three files, the config and the plugin, which has this package's name.
fn linted(name: &str, blocks: &str) -> Gate {
    let gate = project(&["eslint"]);
    gate.write("plugin.js", PLUGIN.replace("NAME", name));
    gate.write(
        "eslint.config.js",
        format!(
            "import own from './plugin.js';\n\
             export default [{{ plugins: {{ own }}, rules: {{ 'no-debugger': 2 }} }}, {blocks}];\n"
        ),
    );
    for name in ["a", "b", "c"] {
        gate.write(format!("src/{name}.js"), format!("export const {name} = '{name}';\n"));
    }
    gate
}

#[track_caller]
fn after(gate: &Gate, script: &str, ran: usize, total: usize) -> Run {
    gate.sh(script);
    gate.check("--only lint").shows("lint", json!({ "units": { "ran": ran, "total": total } }))
}

#[test]
fn eslint_lints_only_the_files_whose_text_is_new_and_reports_on_all() {
    let gate = linted("own", "");
    after(&gate, ":", 5, 5).green();
    let suppressed = "printf '// eslint-disable-next-line\\ndebugger;\\n' >>src/b.js";
    after(&gate, &format!("echo 'debugger;' >>src/a.js; {suppressed}"), 2, 5).red("lint");
    after(&gate, "mkdir src/new; echo 1 >src/new/d.js; rm src/c.js", 1, 5).red("lint");
    let report = gate.read(".check/lint.json");
    gate.check("--only lint --no-cache").red("lint");
    assert_eq!(report, gate.read(".check/lint.json"));
    after(&gate, "sed -i /debugger/d src/a.js", 5, 5).green();

    gate.backdate("src/a.js", "export const", "debugger;var");
    after(&gate, ":", 1, 5).red("lint");
    after(&gate, "sed -i 's/: 2/: 0/' eslint.config.js", 5, 5).green();
    let nested = "echo 'export default [{ rules: { semi: 2 } }];' >src/new/eslint.config.js";
    after(&gate, nested, 6, 6).red("lint");
}

#[test]
fn eslint_lints_every_file_when_one_that_a_rule_read_or_looked_for_changes() {
    let gate = linted("eslint-plugin-import", "{ rules: { 'own/exported': 2 }, files: ['src/*'] }");
    let imports = "import { a } from './a.js';\nimport './e.js';\n";
    write_all(&gate, &[("src/b.js", imports), ("src/c.js", imports), ("src/e.js", "1;\n")]);
    after(&gate, ":", 6, 6).green();
    after(&gate, "echo '2;' >>src/e.js", 1, 6).green();
    // `c` was given what the rule had read for `b`.
    after(&gate, "echo '1;' >src/b.js", 1, 6).green();
    after(&gate, "echo '1;' >src/a.js", 4, 6).red("lint");
    after(&gate, "echo 'export {};' >src/a.js", 4, 6).green();
    after(&gate, "rm src/e.js", 4, 5).red("lint");
}

#[test]
fn eslint_lints_each_time_the_files_that_an_unknown_rule_or_types_apply_to() {
    let gate = linted("own", "{ rules: { 'own/unique': 2 }, files: ['src/[ab].js'] }");
    after(&gate, ":", 5, 5).green();
    after(&gate, "sed -i \"s/'b'/'a'/\" src/b.js", 2, 5).red("lint").because("lint", "own/unique");
    after(&gate, "sed -i \"s/'a'/'z'/\" src/b.js", 2, 5).green();
    after(&gate, "echo '/* eslint own/unique: 2 */' >>src/c.js", 3, 5).green();
    after(&gate, "sed -i \"s/'a'/'c'/\" src/a.js", 3, 5).red("lint");

    gate.configure(json!({ "checks": { "lint": { "use": "eslint", "split": true } } }));
    after(&gate, "sed -i \"s/'c'/'a'/\" src/a.js", 5, 5).green();
    after(&gate, "echo >>src/a.js", 1, 5).green();

    let gate = linted("own", "{ settings: { react: { version: 'detect' } } }");
    gate.sh("mkdir node_modules/react");
    after(&gate, ":", 5, 5).green();
    after(&gate, "echo >>src/a.js", 1, 5).green();
    after(&gate, "mkdir -p src/node_modules/react; echo >>src/a.js", 5, 5).because("lint", "React");
    after(&gate, "echo >>src/a.js", 5, 5).green();

    let typed = "{ files: ['src/*'], languageOptions: { parserOptions: { project: true } } }";
    let gate = linted("own", typed);
    after(&gate, ":", 5, 5).green();
    after(&gate, "echo >>src/a.js", 3, 5).green().because("lint", "linted with types");
}
