//! Test runners that replay the files which a change cannot reach.

use serde_json::{Value, json};

use super::node::{amend, link, project, toolbox};
use super::write_all;
use crate::gate::support::{Gate, Run};

/// Four test files, each of which reaches a `good` in its own way.
const BODIES: [(&str, &str); 4] = [
    ("imports", "assert.equal((await import('../src/a.js')).value, 'good')"),
    ("computes", "assert.equal((await import(`../src/${'b'}.js`)).value, 'good')"),
    ("reads", "assert.equal(fs.readFileSync('data.txt', 'utf8'), 'good')"),
    ("spawns", "assert.equal(execSync('cat src/a.js').includes('evil'), false)"),
];

struct Suite {
    gate: Gate,
    runner: &'static str,
}

impl Suite {
    fn new(gate: Gate, runner: &'static str) -> Self {
        let suite = Self { gate, runner };
        write_all(
            &suite.gate,
            &[
                ("src/a.js", "export { value } from './deep.js';\n"),
                ("src/deep.js", "export const value = 'good';\n"),
                ("src/b.js", "export const value = 'good';\n"),
                ("data.txt", "good"),
            ],
        );
        BODIES.iter().for_each(|(name, body)| suite.add(name, body));
        suite
    }

    /// `install` is a directory of the toolbox.
    fn vitest(install: &str) -> Self {
        let gate = project(&[]);
        gate.sh("rm pnpm-lock.yaml; touch package-lock.json");
        amend(&gate, json!({ "devDependencies": { "vitest": "*" } }));
        link(&gate, &toolbox(&gate).join(install), "vitest");
        Self::new(gate, "vitest")
    }

    fn in_threads(self) -> Self {
        self.gate.write("vitest.config.js", "export default { test: { pool: 'threads' } };");
        self
    }

    fn node() -> Self {
        Self::new(project(&[]), "node:test")
    }

    fn add(&self, name: &str, body: &str) {
        let imports = "import assert from 'node:assert';\nimport fs from 'node:fs';\n\
                       import { execSync } from 'node:child_process';";
        let runner = self.runner;
        let text = format!(
            "{imports}\nimport {{ test }} from '{runner}';\ntest('{name}', async () => {{ {body} }});\n"
        );
        self.gate.write(format!("test/{name}.test.js"), text);
    }

    #[track_caller]
    fn after(&self, script: &str, ran: usize, total: usize) -> Run {
        self.gate.sh(script);
        let units = json!({ "units": { "ran": ran, "total": total } });
        self.gate.check("--only test").shows("test", units)
    }

    fn reruns_what_a_change_reaches(&self) {
        let gate = &self.gate;
        self.after(":", 4, 4).green();
        self.after("echo 'export const more = 1;' >>src/deep.js", 1, 4)
            .green()
            .says("1 of 4 files");
        // The result rests on the replayed files too.
        for (file, ran) in [("src/b.js", 1), ("data.txt", 1), ("src/deep.js", 1)] {
            gate.backdate(file, "good", "evil");
            self.after(":", ran, 4).red("test");
            self.after(":", 1, 4).red("test");
            gate.backdate(file, "evil", "good");
            self.after("echo 'void 0;' >>test/spawns.test.js", 2, 4).green();
        }
        self.after("echo 'export const evil = 1;' >>src/a.js", 2, 4).red("test").says("spawns");
        self.after("rm test/spawns.test.js", 0, 3).green();
        self.add("new", "assert.fail()");
        self.after(":", 1, 4).red("test").says("new.test.js");
        self.after("rm test/new.test.js src/deep.js", 1, 3).red("test");
    }

    fn always_runs_files_that_touch_each_other(&self) {
        self.gate.sh("echo report.txt >>.gitignore");
        self.add("leaves", "fs.writeFileSync('report.txt', '')");
        for name in ["one", "other"] {
            self.add(name, "fs.appendFileSync(`${process.env.HOME}/log`, 'x')");
        }
        self.add("tidy", "fs.rmSync(fs.mkdtempSync(`${process.env.HOME}/x`), { recursive: true })");
        self.after(":", 8, 8).green();
        self.after("echo 'void 0;' >>src/b.js", 4, 8).green();
    }
}

#[test]
fn vitest_reruns_what_a_change_reaches() {
    Suite::vitest(".").reruns_what_a_change_reaches();
}

#[test]
fn vitest_4_reruns_what_a_change_reaches() {
    Suite::vitest("middle").reruns_what_a_change_reaches();
}

#[test]
fn vitest_3_reruns_what_a_change_reaches() {
    Suite::vitest("old").reruns_what_a_change_reaches();
}

#[test]
fn vitest_reruns_what_a_change_reaches_in_threads() {
    Suite::vitest("middle").in_threads().reruns_what_a_change_reaches();
}

#[test]
fn vitest_charges_a_thread_with_what_node_does_for_it_on_another() {
    let suite = Suite::vitest(".").in_threads();
    suite.gate.sh("rm test/*; mkdir dir; cp data.txt other.txt");
    let callback =
        "await new Promise((done) => fs.readFile('other.txt', 'utf8', (_, it) => done(it)))";
    for (name, body) in [
        ("promise", "assert.equal(await fs.promises.readFile('data.txt', 'utf8'), 'good')"),
        ("callback", &format!("assert.equal({callback}, 'good')")),
        ("lists", "assert.deepEqual(await fs.promises.readdir('dir'), [])"),
        ("misses", "await assert.rejects(fs.promises.access('later'))"),
        (
            "hides",
            "assert(!/thread.cjs|CHECKRIDE_T/.test(JSON.stringify([process.execArgv, process.env])))",
        ),
        ("writes", "await fs.promises.rmdir(await fs.promises.mkdtemp(`${process.env.HOME}/x`))"),
        ("opens", "for await (const _ of fs.opendirSync('src')) {}"),
        ("starts", "new (await import('node:worker_threads')).Worker('', { eval: true })"),
    ] {
        suite.add(name, body);
    }
    suite.after(":", 8, 8).green().because("test", "loads a native addon");
    suite.after("echo 'void 0;' >>test/hides.test.js", 4, 8).green();
    for (failures, fault) in
        (1..).zip(["printf evil >data.txt", "printf evil >other.txt", "touch dir/a", "touch later"])
    {
        suite.after(fault, 3 + failures, 8).red("test");
        assert_eq!(suite.gate.json(".check/test.json")["numFailedTests"], failures);
    }
}

#[test]
fn node_reruns_what_a_change_reaches() {
    Suite::node().reruns_what_a_change_reaches();
}

#[test]
fn files_that_touch_each_other_or_leave_a_file_always_run() {
    Suite::node().always_runs_files_that_touch_each_other();
}

#[test]
fn a_file_that_runs_meets_what_a_replayed_one_writes() {
    let suite = Suite::node();
    suite.add("first", "fs.writeFileSync(`${process.env.HOME}/lock`, '', { flag: 'ax' })");
    suite.after(":", 5, 5).green();
    suite.gate.sh("cp test/first.test.js test/second.test.js");
    suite.after("rm ~/lock", 6, 6).red("test").says("two of its files use");
    suite.after("rm ~/lock", 2, 6).red("test");
}

#[test]
fn a_file_that_chooses_its_port_always_runs() {
    let suite = Suite::node();
    let free = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    for (name, port) in [("any", 0), ("fixed", free)] {
        let server =
            "const server = (await import('node:net')).createServer().on('error', () => {})";
        suite.add(
            name,
            &format!("{server}; server.listen({port}, '127.0.0.1', () => server.close())"),
        );
    }
    suite.after(":", 6, 6).green();
    suite.after("echo 'void 0;' >>src/b.js", 2, 6).green();
}

#[test]
fn a_split_run_reports_each_test_and_hides_its_helper() {
    let suite = Suite::node();
    suite.add(
        "bare",
        "assert(!JSON.stringify([process.execArgv, process.env]).includes('split.cjs'))",
    );
    let passes = || {
        let tap = suite.gate.read(".check/test.tap");
        let lines =
            tap.lines().filter(|line| line.starts_with("ok ") || line.starts_with("# pass"));
        Vec::from_iter(lines.map(str::to_owned))
    };
    suite.after(":", 5, 5).green();
    let whole = passes();
    assert_eq!(whole.len(), 6);
    suite.after("echo 'void 0;' >>src/b.js", 1, 5).green();
    assert_eq!(passes(), whole);
    suite.gate.configure(json!({ "checks": { "test": { "use": "node-test", "split": false } } }));
    suite.gate.sh("echo 'void 0;' >>src/b.js");
    suite.gate.check("--only test").green().shows("test", json!({ "units": null }));
}

#[test]
fn vitest_reruns_a_file_whose_modules_would_come_out_otherwise() {
    let suite = Suite::vitest(".");
    suite.gate.write(
        "vitest.config.js",
        "import fs from 'node:fs';
        const transform = (code, id) =>
          id.endsWith('b.js') ? code.replace('good', fs.readFileSync('word.txt', 'utf8')) : null;
        export default { plugins: [{ name: 'word', transform }] };",
    );
    write_all(&suite.gate, &[("word.txt", "good"), ("lib/index.js", "export default 1;\n")]);
    suite.add("resolves", "assert.equal((await import('../lib')).default, 1)");
    suite.add("globs", "assert.equal(Object.keys(import.meta.glob('../lib/*')).length, 1)");
    suite.add("plain", "assert.equal(typeof EdgeRuntime, 'undefined')");
    suite.after(":", 7, 7).green();
    suite.after("printf evil >word.txt", 1, 7).red("test").says("computes");
    suite.after("printf good >word.txt; touch lib/more.js", 2, 7).red("test").says("globs");
    suite.gate.sh("rm lib/more.js; echo 'export default 2;' >lib.js");
    suite.gate.check("--only test").red("test").says("resolves");
    suite.gate.sh("rm lib.js; echo '// @vitest-environment none' >>test/plain.test.js");
    suite.gate.check("--only test").red("test");
    suite.after("rm test/plain.test.js; echo ';' >>vitest.config.js", 6, 6).green();
}

const FUNCTIONS: &str = "export const limit: number = 1;
export function unused(size = 1) { return 'good unused'; }
export function used() { return 'good used'; }
export const curried = (a: number) => (b: number) => a + b;
export class Thing {
  field = () => 'good field';
  static made() { return 'good static'; }
  method() { return 'good method'; }
}
export function throws() { throw new Error(); }
";

impl Suite {
    /// Each of `bodies` has the module as `lib`.
    fn of_functions(suite: Self, bodies: &[(&str, &str)]) -> Self {
        let adapter = suite.runner.replace(':', "-");
        suite.gate.configure(json!({ "checks": { "test": { "use": adapter, "split": true } } }));
        suite.gate.sh("rm test/*");
        suite.gate.write("src/lib.ts", FUNCTIONS);
        for (name, body) in bodies {
            suite.add(name, &format!("const lib = await import('../src/lib.ts'); {body}"));
        }
        suite.after(":", bodies.len(), bodies.len()).green();
        suite
    }

    #[track_caller]
    fn after_edit(&self, from: &str, to: &str, ran: usize, total: usize) -> Run {
        self.gate.edit("src/lib.ts", from, to);
        self.after(":", ran, total)
    }
}

fn reruns_the_files_that_enter_an_edited_function(suite: Suite) {
    let suite = Suite::of_functions(
        suite,
        &[
            ("uses", "assert.equal(lib.used(), 'good used')"),
            ("curries", "assert.equal(lib.curried(1).length, 1)"),
            ("static", "assert.equal(lib.Thing.made(), 'good static')"),
        ],
    );
    suite.after_edit("return 'good unused';", "size += 1;\nreturn size;", 0, 3).green();
    suite.after_edit("export const limit: number", "// A comment.\n\nexport const limit: 1", 0, 3);
    suite.after_edit("good method", "evil", 0, 3).green();
    let run = suite.after_edit("good used", "evil", 1, 3).red("test");
    run.because("test", "its tests enter used in ");
    suite.after_edit("(b: number)", "(b: number, c: number)", 2, 3).red("test").says("curries");
    suite.after_edit("good static", "evil", 3, 3).red("test").says("static");
}

#[test]
fn vitest_reruns_the_files_that_enter_an_edited_function() {
    reruns_the_files_that_enter_an_edited_function(Suite::vitest("."));
}

#[test]
fn vitest_reruns_the_threads_that_enter_an_edited_function() {
    reruns_the_files_that_enter_an_edited_function(Suite::vitest(".").in_threads());
}

#[test]
fn vitest_4_reruns_the_files_that_enter_an_edited_function() {
    reruns_the_files_that_enter_an_edited_function(Suite::vitest("middle"));
}

#[test]
fn vitest_3_reruns_the_files_that_enter_an_edited_function() {
    reruns_the_files_that_enter_an_edited_function(Suite::vitest("old"));
}

#[test]
fn node_reruns_the_files_that_enter_an_edited_function() {
    reruns_the_files_that_enter_an_edited_function(Suite::node());
}

#[test]
fn node_goes_by_whole_modules_where_more_than_their_run_counts() {
    let suite = Suite::of_functions(Suite::node(), &[("idle", "")]);
    let lexed = "function never() { exports.named = 1; }\n";
    let either = "function never() { return 1; }\nexports.value = 1;\n";
    write_all(&suite.gate, &[("src/lexed.cjs", lexed), ("src/plain/package.json", "{}")]);
    suite.gate.write("src/plain/either.js", either);
    suite.add("lexed", "assert('named' in (await import('../src/lexed.cjs')))");
    let require = "const require = (await import('node:module')).createRequire(import.meta.url);";
    suite.add("either", &format!("{require} assert(require('../src/plain/either.js').value)"));
    let load = "load: (url, context, next) => { const it = next(url, context); assert(!String(it.source).includes('evil')); return it }";
    suite.add("hook", &format!("(await import('node:module')).registerHooks({{ {load} }}); await import('../src/lib.ts')"));
    suite.after(":", 3, 4).green();
    suite.after("sed -i 's/return 1/return 2/' src/plain/either.js", 0, 4).green();
    suite.after("sed -i s/named/other/ src/lexed.cjs", 1, 4).red("test");
    suite
        .after("sed -i 's/return 2/import.meta/' src/plain/either.js", 2, 4)
        .red("test")
        .says("either");
    suite
        .after(
            "sed -i s/other/named/ src/lexed.cjs; sed -i s/import.meta/3/ src/plain/either.js",
            2,
            4,
        )
        .green();
    suite.after_edit("good unused", "evil", 1, 4).red("test").says("hook");
}

#[test]
fn node_reruns_a_file_that_uses_a_function_out_of_our_sight() {
    let thread = "const { Worker } = await import('node:worker_threads'); \
        const thread = new Worker(`import('./src/lib.ts').then((it) => process.exit(+(it.unused() == 'evil')))`, { eval: true }); \
        assert.equal(await new Promise((done) => thread.on('exit', done)), 0)";
    let late = "const { emit } = process; process.emit = (...args) => { const result = emit.apply(process, args); \
        if (args[0] == 'exit' && lib.unused() == 'evil') process.exitCode = 1; return result }";
    let suite = Suite::of_functions(
        Suite::node(),
        &[
            ("thread", thread),
            ("typed", "assert(String(lib.curried).endsWith('a + b'))"),
            ("late", late),
            ("frozen", "Object.freeze(Function.prototype); Object.freeze(Error)"),
        ],
    );
    suite
        .after_edit("good unused", "evil", 3, 4)
        .red("test")
        .says("thread.test.js")
        .says("late.test.js");
    suite.after_edit("a + b", "a + b + 1", 3, 4).red("test").says("typed.test.js");

    suite.gate.write("src/index.cjs", "module.exports = require('./inner.cjs');\n");
    suite.gate.write("src/inner.cjs", "function never() { exports.named = 1; }\n");
    suite.gate.sh("rm test/*");
    suite.add("passed-on", "assert('named' in (await import('../src/index.cjs')))");
    let patch = "const { default: { prototype }, createRequire } = await import('node:module'); const { _compile } = prototype; \
        prototype._compile = function (text, ...more) { assert.match(text, /named/); return _compile.call(this, text, ...more) }; \
        createRequire(import.meta.url)('../src/inner.cjs'); prototype._compile = _compile";
    suite.add("patched", patch);
    suite.after(":", 2, 2).green();
    suite.after("sed -i s/named/other/ src/inner.cjs", 2, 2).red("test");
}

#[test]
fn each_file_runs_again_for_an_edit_that_shows_outside_a_body() {
    [Suite::vitest("."), Suite::node()].into_iter().for_each(reruns_for_an_edit_outside_a_body);
}

fn reruns_for_an_edit_outside_a_body(suite: Suite) {
    let body = "assert.deepEqual([lib.limit, lib.unused.length, lib.unused.constructor], [1, 0, Function])";
    let suite = Suite::of_functions(suite, &[("looks", body)]);
    for (from, to) in [
        ("number = 1", "number = 2"),
        ("size = 1", "size"),
        ("function unused", "async function unused"),
        ("'good unused'", "/(/"),
    ] {
        suite.after_edit(from, to, 1, 1).red("test");
        suite.gate.write("src/lib.ts", FUNCTIONS);
        suite.after("echo 'void 0;' >>test/looks.test.js", 1, 1).green();
    }
}

#[test]
fn a_file_runs_again_that_can_see_more_of_a_module_than_it_enters() {
    [Suite::vitest("."), Suite::node()].into_iter().for_each(reruns_a_file_that_sees_more);
}

fn reruns_a_file_that_sees_more(suite: Suite) {
    let take = "const session = new (await import('node:inspector')).Session(); session.connect(); \
                session.post('Profiler.enable'); session.post('Profiler.takePreciseCoverage')";
    let suite = Suite::of_functions(
        suite,
        &[
            ("idle", "assert(!/(coverage|modules).cjs/.test(process.execArgv))"),
            (
                "hook",
                "const own = () => ''; Error.prepareStackTrace = own; assert(Error.prepareStackTrace === own)",
            ),
            ("text", "assert(!String(lib.unused).includes('evil'))"),
            ("data", "assert(!fs.readFileSync('src/lib.ts', 'utf8').includes('evil'))"),
            (
                "stack",
                "try { lib.throws() } catch ({ stack }) { assert.match(stack, /lib.ts:10:/) }",
            ),
            ("takes", &format!("assert.notEqual(lib.unused(), 'evil'); {take}")),
        ],
    );
    let run = suite.after_edit("return 'good unused';", "\nreturn 'evil';", 5, 6).red("test");
    ["text", "data", "stack", "takes"]
        .iter()
        .fold(run, |run, it| run.says(&format!("{it}.test.js")));
}

#[test]
fn vitest_tells_apart_modules_with_the_same_code_and_a_text_that_only_grew() {
    let suite = Suite::of_functions(
        Suite::vitest("."),
        &[("text", "assert(String(lib.curried).endsWith('a + b'))")],
    );
    suite.gate.sh("mkdir 'src/[id]'; cp src/lib.ts 'src/[id]'");
    let both = "await import('../src/lib.ts'); assert.equal((await import('../src/[id]/lib.ts')).used(), 'good used')";
    suite.add("twins", both);
    suite.after(":", 1, 2).green();
    suite.after("sed -i 's/good unused/evil/' 'src/[id]/lib.ts'", 0, 2).green();
    suite.after("sed -i 's/good used/evil/' 'src/[id]/lib.ts'", 1, 2).red("test").says("twins");
    suite.after_edit("a + b", "a + b + 1", 2, 2).red("test").says("text.test.js");
}

#[test]
fn vitest_goes_by_whole_modules_unless_its_entry_asks_for_more() {
    let suite = Suite::vitest(".");
    suite.after(":", 4, 4).green();
    suite.after("echo '// A comment.' >>src/b.js", 1, 4).green();
}

#[test]
fn vitest_replays_no_file_on_the_word_of_an_error() {
    let suite = Suite::vitest(".");
    suite.gate.write("src/broken.ts", "export const = ;\n");
    suite.add("rejects", "await assert.rejects(import('../src/broken.ts'))");
    suite.after(":", 5, 5).green();
    suite.after("echo 'void 0;' >>src/b.js", 2, 5).green();
}

#[test]
fn vitest_judges_the_coverage_of_all_files_when_it_runs_one() {
    let suite = Suite::vitest(".");
    link(&suite.gate, &toolbox(&suite.gate), "@vitest/coverage-v8");
    let coverage = "{ include: ['src/*'], thresholds: { lines: 100, functions: 100 } }";
    suite.gate.write(
        "vitest.config.js",
        format!("export default {{ test: {{ coverage: {coverage} }} }};"),
    );
    suite.after(":", 4, 4).green();
    suite.after("echo 'export const more = 1;' >>src/b.js", 1, 4).green();
    let report = suite.gate.json(".check/test.json");
    assert_eq!([&report["numTotalTests"], &report["numPassedTests"]], [&Value::from(4); 2]);
    suite.after("echo 'void 0;' >>src/b.js; printf evil >data.txt", 2, 4).red("test");
    suite.after("printf good >data.txt", 1, 4).green();
    suite.after("echo 'export function unused() { return 1; }' >>src/b.js", 1, 4).red("test");
}

#[test]
fn vitest_runs_whole_where_files_share_a_process_and_says_so() {
    let suite = Suite::vitest(".");
    for (setting, cause) in [("isolate: false", "not isolated"), ("pool: 'vmForks'", "vmForks")] {
        suite
            .gate
            .write("vitest.config.js", format!("export default {{ test: {{ {setting} }} }};"));
        let run = suite.gate.check("--only test").green();
        run.shows("test", json!({ "units": null })).because("test", cause);
    }
}

#[test]
fn vitest_reruns_all_for_what_its_global_set_up_reads_and_each_file_that_calls_it() {
    let suite = Suite::vitest(".");
    write_all(
        &suite.gate,
        &[
            ("vitest.config.js", "export default { test: { globalSetup: './set-up.js' } };"),
            (
                "set-up.js",
                "import http from 'node:http';
                import { value } from './src/b.js';
                export default async () => {
                  const server = http.createServer((_, answer) => answer.end(value));
                  await new Promise((done) => server.listen(0, '127.0.0.1', done));
                  process.env.URL = `http://127.0.0.1:${server.address().port}`;
                  return () => void server.close();
                };",
            ),
        ],
    );
    suite.add("calls", "assert.equal(await (await fetch(process.env.URL)).text(), 'good')");
    suite.after(":", 5, 5).green();
    suite.after("echo 'void 0;' >>src/deep.js", 2, 5).green();
    suite.after("echo 'void 0;' >>src/b.js", 5, 5).green();
}

#[test]
fn a_test_that_fails_and_then_passes_on_the_same_files_is_flaky() {
    let suite = Suite::node();
    // The clock is in no witness, and nor is a file's mtime.
    suite.add("wobbles", "assert(fs.statSync('data.txt').mtime.getFullYear() === 2001)");
    suite.after(":", 5, 5).red("test");
    let run = suite.after("touch -t 200101020000 data.txt", 1, 5).green().says("test is flaky");
    run.shows("test", json!({ "flaky": ["test/wobbles.test.js wobbles"] }));
    suite.after("printf evil >data.txt", 2, 5).red("test");
    suite.gate.sh("rm test/wobbles.test.js; printf good >data.txt");
    suite.gate.check("--only test").green().shows("test", json!({ "flaky": null }));
}
