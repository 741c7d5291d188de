//! The type checkers of Vue and Svelte.

use super::node::{amend, link, project, toolbox};
use super::{Case, File, fresh, write_all};
use crate::gate::support::Gate;

use serde_json::json;

const APP: &str = r#"{
  "compilerOptions": { "strict": true, "module": "esnext", "moduleResolution": "bundler",
    "lib": ["es2020"], "types": [], "skipLibCheck": true, "noEmit": true },
  "include": ["src"]
}"#;
pub const PROJECT: File = ("tsconfig.json", APP);
/// As Vite's templates lay it out.
const SOLUTION: [File; 2] = [
    ("tsconfig.json", r#"{"files": [], "references": [{"path": "./tsconfig.app.json"}]}"#),
    ("tsconfig.app.json", APP),
];

/// A project with a framework and its checker, which needs TypeScript 6.
pub fn with(framework: &str, checker: &str) -> Gate {
    let gate = project(&[]);
    amend(&gate, json!({ "devDependencies": { framework: "*", checker: "*", "typescript": "*" } }));
    for name in [framework, checker, "typescript"] {
        link(&gate, &toolbox(&gate).join("alt"), name);
    }
    gate
}

#[test]
fn vue_tsc() {
    let gate = with("vue", "vue-tsc");
    Case {
        adapter: "vue-tsc",
        check: "types",
        files: &[PROJECT, ("src/A.vue", "<script setup lang='ts'>const n = 1</script>\n")],
        fault: ("src/B.vue", "<script setup lang='ts'>const n: string = 1</script>\n"),
        ..Case::EMPTY
    }
    .prove(&gate);
    write_all(&gate, &SOLUTION);
    fresh(&gate, "types").red("types").says("src/B.vue");
}

#[test]
fn vue_tsc_is_baselined_across_references() {
    let gate = with("vue", "vue-tsc");
    let references = r#"{"files": [], "references": [{"path": "./tsconfig.app.json"}]}"#;
    let old = "<script setup lang='ts'>const n: string = 1</script>\n";
    write_all(&gate, &[("tsconfig.json", references), ("tsconfig.app.json", PROJECT.1)]);
    gate.write("src/A.vue", old);
    gate.check("baseline");
    gate.check("--only types").green().says("1 baselined");
    gate.write("src/B.vue", old);
    gate.check("--only types").red("types").says("src/B.vue");
}

#[test]
fn a_vue_project_without_its_checker_is_red() {
    let gate = project(&["typescript"]);
    gate.write("package-lock.json", "{}");
    gate.remove("pnpm-lock.yaml");
    amend(&gate, json!({ "dependencies": { "vue": "*" } }));
    write_all(&gate, &[PROJECT, ("src/A.vue", "")]);
    gate.check("--only types").red("types").says("vue-tsc is not installed");
}

#[test]
fn svelte_check() {
    let gate = with("svelte", "svelte-check");
    Case {
        adapter: "svelte-check",
        check: "types",
        files: &[PROJECT, ("src/A.svelte", "<img src='a warning' />\n")],
        fault: ("src/B.svelte", "<script lang='ts'>const n: string = 1</script>{n}\n"),
        ..Case::EMPTY
    }
    .prove(&gate);
    write_all(&gate, &SOLUTION);
    fresh(&gate, "types").red("types").says("src/B.svelte");
    gate.sh(
        "mkdir more; mv src/B.svelte more; sed s/src/more/ tsconfig.app.json >tsconfig.more.json",
    );
    gate.edit("tsconfig.json", "}]", r#"}, {"path": "./tsconfig.more.json"}]"#);
    fresh(&gate, "types").red("types").says("more/B.svelte");
    gate.write("more/B.svelte", "");
    fresh(&gate, "types").green();
}
