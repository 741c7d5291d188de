//! jest, whose processes each run many test files.

use serde_json::{Value, json};

use super::node::{amend, link, project, toolbox};
use super::write_all;
use crate::gate::support::{Gate, Run};

/// It replaces a word by one that it reads once.
const TRANSFORM: &str = "let word;
module.exports = { process: (code) => ({
  code: code.replace('WORD', word ??= require('fs').readFileSync('word.txt', 'utf8')),
}) };";

struct Suite(Gate);

impl Suite {
    /// `install` is a directory of the toolbox.
    fn new(install: &str, config: Value) -> Self {
        let gate = project(&[]);
        gate.sh("rm pnpm-lock.yaml; touch package-lock.json");
        amend(
            &gate,
            json!({ "type": "commonjs", "devDependencies": { "jest": "*" }, "jest": config }),
        );
        link(&gate, &toolbox(&gate).join(install), "jest");
        write_all(
            &gate,
            &[
                ("src/a.js", "module.exports = require('./deep');\n"),
                ("src/deep/index.js", "module.exports = 'good';\n"),
                ("src/b.js", "module.exports = 'good';\n"),
                ("data.txt", "good"),
            ],
        );
        let suite = Self(gate);
        for name in ["one", "other"] {
            suite.add(name, "require('../src/a')");
        }
        suite.add("b", "require('../src/b')");
        suite.add("reads", "require('fs').readFileSync('data.txt', 'utf8')");
        suite
    }

    fn add(&self, name: &str, value: &str) {
        let text = format!("test('{name}', () => expect({value}).toBe('good'));\n");
        self.0.write(format!("test/{name}.test.js"), text);
    }

    #[track_caller]
    fn after(&self, script: &str, ran: usize, total: usize) -> Run {
        self.0.sh(script);
        let units = json!({ "units": { "ran": ran, "total": total } });
        self.0.check("--only test").shows("test", units)
    }

    fn failures(&self) -> Value {
        self.0.json(".check/test.json")["numFailedTestSuites"].clone()
    }
}

fn reruns_what_a_change_reaches(install: &str, workers: usize) {
    // With a limit on memory, jest starts workers even for quick tests.
    let limit = (workers > 1).then_some("1GB");
    let suite =
        Suite::new(install, json!({ "maxWorkers": workers, "workerIdleMemoryLimit": limit }));
    suite.after(":", 4, 4).green();
    suite.after("echo 'void 0;' >>src/b.js", 1, 4).green();
    suite.after("sed -i s/good/evil/ src/deep/index.js", 2, 4).red("test");
    assert_eq!(suite.failures(), 2);
    suite.after("sed -i s/evil/good/ src/deep/index.js; printf evil >data.txt", 3, 4).red("test");
    suite.add(
        "bare",
        "JSON.stringify([process.env, process.execArgv]).includes('split.cjs') || 'good'",
    );
    suite.after("printf good >data.txt", 2, 5).green();
    assert_eq!(suite.0.json(".check/test.json")["numPassedTests"], 5);
    // It wins an import that a process resolves only once.
    suite.0.sh("echo 'module.exports = 0;' >src/deep.js");
    suite.0.check("--only test").red("test");
    assert_eq!(suite.failures(), 2);
}

#[test]
fn jest_reruns_what_a_change_reaches_in_its_own_process() {
    reruns_what_a_change_reaches(".", 1);
}

#[test]
fn jest_reruns_what_a_change_reaches_in_its_workers() {
    reruns_what_a_change_reaches(".", 2);
}

#[test]
fn jest_29_reruns_what_a_change_reaches() {
    reruns_what_a_change_reaches("middle", 1);
    reruns_what_a_change_reaches("middle", 2);
}

#[test]
fn each_file_rests_on_what_a_transform_reads_once_and_on_the_mocks_that_there_are() {
    let suite =
        Suite::new(".", json!({ "maxWorkers": 1, "transform": { r"\.js$": "./transform.cjs" } }));
    write_all(&suite.0, &[("transform.cjs", TRANSFORM), ("word.txt", "good")]);
    write_all(&suite.0, &[("node_modules/dep/index.js", "module.exports = 'good';\n")]);
    suite.0.sh("sed -i s/good/WORD/ src/b.js src/deep/index.js");
    suite.add("dep", "require('dep')");
    suite.after(":", 5, 5).green();
    suite.after("printf evil >word.txt", 5, 5).red("test");
    assert_eq!(suite.failures(), 3);
    suite.after("printf good >word.txt; echo ';' >>src/b.js", 5, 5).green();
    suite.after("mkdir __mocks__; echo 'module.exports = 0;' >__mocks__/dep.js", 5, 5).red("test");
}

/// It replaces a word, and notes each file that it is given.
const PLUGIN: &str = "const fs = require('fs');
module.exports = () => ({ visitor: {
  Program: (_, { filename }) => fs.appendFileSync(`${process.env.HOME}/transformed`, `${filename}\\n`),
  StringLiteral({ node }) { if (node.value === 'WORD') node.value = fs.readFileSync('word.txt', 'utf8'); },
} });";

#[test]
fn babels_transforms_are_kept_until_something_changes_that_one_has_read() {
    for install in [".", "middle"] {
        let suite = Suite::new(install, json!({ "maxWorkers": 1 }));
        let config = r#"{ "plugins": ["./plugin.cjs"] }"#;
        write_all(&suite.0, &[(".babelrc", config), ("plugin.cjs", PLUGIN), ("word.txt", "good")]);
        let transformed = || suite.0.sh("sed 's,.*/,,' ~/transformed; rm ~/transformed");
        suite.0.sh("sed -i s/good/WORD/ src/deep/index.js");
        suite.after(":", 4, 4).green();
        assert_eq!(transformed().lines().count(), 7);
        // A failure keeps them too, and is still placed in the source.
        suite.after("echo 'throw Error();' >>src/a.js", 2, 4).red("test");
        assert_eq!(transformed(), "a.js");
        suite.after(":", 2, 4).red("test");
        assert!(suite.0.read(".check/test.stderr.txt").contains("src/a.js:2"));
        suite.0.sh("[ ! -e ~/transformed ]");
        suite.after("sed -i s/throw/void/ src/a.js", 2, 4).green();
        assert_eq!(transformed(), "a.js");
        // No transform of the last run has read these.
        suite.after("printf evil >word.txt", 4, 4).red("test");
        suite.after("printf good >word.txt; echo ';' >>src/a.js", 4, 4).green();
        suite.after("echo ';' >>src/a.js", 2, 4).green();
        suite.after("sed -i s/WORD/NONE/ plugin.cjs", 4, 4).red("test");
    }
}

#[test]
fn a_transform_is_not_kept_across_a_variable_that_the_global_set_up_makes() {
    let suite = Suite::new(".", json!({ "maxWorkers": 1, "globalSetup": "./up.cjs" }));
    let plugin = "module.exports = () => ({ visitor: {
  StringLiteral({ node }) { if (node.value === 'INLINED') node.value = process.env.NOW; } } });";
    let up = "module.exports = () => { process.env.NOW = `${Date.now()}`; };";
    let config = r#"{ "plugins": ["./plugin.cjs"] }"#;
    write_all(&suite.0, &[(".babelrc", config), ("plugin.cjs", plugin), ("up.cjs", up)]);
    suite.0.write("src/b.js", "module.exports = process.env.NOW === 'INLINED' && 'good';");
    suite.after(":", 4, 4).green();
    suite.after("echo ';' >>test/b.test.js", 1, 4).green();
}

#[test]
fn a_transform_that_writes_a_file_is_not_kept() {
    let suite = Suite::new(".", json!({ "maxWorkers": 1 }));
    let plugin = "module.exports = () => ({ visitor: {
  Program: (_, { filename }) => filename.endsWith('/b.js') ? require('fs').writeFileSync('made.txt', 'good') : undefined } });";
    let config = r#"{ "plugins": ["./plugin.cjs"] }"#;
    write_all(&suite.0, &[(".babelrc", config), ("plugin.cjs", plugin)]);
    suite.0.sh("echo made.txt >>.gitignore");
    suite.add("b", "require('../src/b') && require('fs').readFileSync('made.txt', 'utf8')");
    suite.after(":", 4, 4).green();
    suite.0.sh("rm made.txt; echo ';' >>test/b.test.js");
    suite.0.check("--only test").green();
}

#[test]
fn jest_judges_the_coverage_of_all_files_when_it_runs_one() {
    let coverage =
        json!({ "collectCoverage": true, "coverageThreshold": { "global": { "functions": 100 } } });
    let suite = Suite::new(".", coverage);
    suite.0.write("src/deep/index.js", "module.exports = (() => 'good')();\n");
    suite.after(":", 4, 4).green();
    suite.after("echo 'void 0;' >>src/b.js", 1, 4).green();
    suite.after("echo 'function unused() {}' >>src/a.js", 2, 4).red("test");
    suite.after("echo 'void 0;' >>src/b.js", 1, 4).red("test");
}

#[test]
fn a_file_that_fails_the_run_after_its_end_is_not_replayed() {
    let suite = Suite::new(".", json!({ "maxWorkers": 1 }));
    suite.add("late", "setTimeout(() => console.log('late'), 500) && 'good'");
    suite.after(":", 5, 5).red("test");
    suite.after("echo 'void 0;' >>src/b.js", 5, 5).red("test");
}

#[test]
fn the_reason_says_why_a_file_always_runs() {
    let suite = Suite::new(".", json!({ "maxWorkers": 1, "testEnvironment": "./own.cjs" }));
    let node =
        "require(require.resolve('jest-environment-node', { paths: [require.resolve('jest')] }))";
    suite.0.write("own.cjs", format!("module.exports = class Own extends {node}.default {{}};"));
    suite.after(":", 4, 4).green();
    suite.after("echo ';' >>src/b.js", 4, 4).because("test", "an environment of your own");
}

const FUNCTIONS: &str = "exports.limit = 1;
exports.unused = function unused(size = 1) { return 'good unused'; };
exports.used = function used() { return 'good'; };
exports.Thing = class { method() { return 'good method'; } };
exports.throws = () => { throw new Error(); };
exports.throwsOutside = () => require('fs').readFileSync('missing');
";

impl Suite {
    /// Each of `values` has the module as `lib`.
    fn of_functions(install: &str, config: Value, values: &[(&str, &str)]) -> Self {
        let suite = Self::new(install, config);
        suite.0.configure(json!({ "checks": { "test": { "use": "jest", "split": true } } }));
        suite.0.sh("rm test/*");
        suite.0.write("src/lib.js", FUNCTIONS);
        for (name, value) in values {
            suite.add(name, &format!("((lib) => {value})(require('../src/lib'))"));
        }
        suite.after(":", values.len(), values.len()).green();
        suite
    }

    #[track_caller]
    fn after_edit(&self, from: &str, to: &str, ran: usize, total: usize) -> Run {
        self.0.edit("src/lib.js", from, to);
        self.after(":", ran, total)
    }
}

#[test]
fn jest_reruns_the_files_that_enter_an_edited_function() {
    // Two files in one process enter the same function, and one does so in a second copy.
    let values = [
        ("uses", "lib.used()"),
        ("again", "(jest.resetModules(), require('../src/lib').used())"),
        ("idle", "lib.limit === 1 && 'good'"),
    ];
    let with_workers = json!({ "maxWorkers": 2, "workerIdleMemoryLimit": "1GB" });
    for (install, config) in [
        (".", json!({ "maxWorkers": 1 })),
        (".", with_workers),
        ("middle", json!({ "maxWorkers": 1 })),
    ] {
        let suite = Suite::of_functions(install, config, &values);
        suite.after_edit("return 'good unused';", "size += 1;\nreturn size;", 0, 3).green();
        suite.after_edit("exports.limit", "// A comment.\n\nexports.limit", 0, 3).green();
        let run = suite.after_edit("'good';", "'evil';", 2, 3).red("test");
        run.because("test", "its tests enter used in src/lib.js");
        assert_eq!(suite.failures(), 2);
        suite.after_edit("'evil';", "'good' + '';", 2, 3).green();
        suite.after_edit("'good method'", "/(/", 3, 3).red("test");
        suite.after_edit("/(/", "0", 3, 3).green();
        suite.after_edit("limit = 1", "limit = 2", 3, 3).red("test");
    }
}

#[test]
fn jest_reruns_a_file_that_can_see_more_of_a_module_than_it_enters() {
    let has_line = |call: &str, line: u8| {
        format!(
            "{{ try {{ lib.{call}() }} catch ({{ stack }}) {{ return stack.includes('lib.js:{line}:') && 'good' }} }}"
        )
    };
    let (stack, outer) = (has_line("throws", 5), has_line("throwsOutside", 6));
    let values = [
        ("idle", "'good'"),
        ("text", "String(lib.unused).includes('evil') || 'good'"),
        ("data", "require('fs').readFileSync('src/lib.js', 'utf8').includes('evil') || 'good'"),
        (
            "child",
            r#"require('child_process').execSync(`node -p "require('./src/lib').unused()"`).toString().slice(0, 4)"#,
        ),
        ("stack", &stack),
        ("outer", &outer),
    ];
    for install in [".", "middle"] {
        let suite = Suite::of_functions(install, json!({ "maxWorkers": 1 }), &values);
        suite.after_edit("return 'good unused';", "\nreturn 'evil';", 5, 6).red("test");
        assert_eq!(suite.failures(), 5);
    }
}

/// Like a type checker, it judges each file by another, whose text it takes from jest.
const CHECKER: &str = "module.exports = { process(code, file, { cacheFS }) {
  if (cacheFS.get(file.replace('/b.js', '/lib.js'))?.includes('evil') && file.endsWith('/b.js')) throw Error();
  return { code };
} };";

#[test]
fn jest_goes_by_whole_modules_under_a_transformer_that_looks_at_other_files() {
    let suite =
        Suite::of_functions(".", json!({ "maxWorkers": 1 }), &[("b", "require('../src/b')")]);
    suite.0.write("checker.cjs", CHECKER);
    amend(&suite.0, json!({ "jest": { "transform": { r"\.js$": "./checker.cjs" } } }));
    suite.after(":", 1, 1).green();
    suite.after_edit("good unused", "evil", 1, 1).red("test");
}

#[test]
fn a_file_that_stops_the_coverage_hides_nothing_that_later_files_enter() {
    let stops = "{ const session = new (require('inspector').Session)(); session.connect(); \
        session.post('Profiler.enable'); session.post('Profiler.stopPreciseCoverage'); return 'good' }";
    // jest starts with the largest file.
    let values = [("stops", stops), ("uses", "lib.used()"), ("idle", "'good'")];
    let suite = Suite::of_functions(".", json!({ "maxWorkers": 1 }), &values);
    suite.after_edit("'good';", "'evil';", 2, 3).red("test").says("uses.test.js");
}
