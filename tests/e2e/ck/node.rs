//! tsc, eslint, vitest and jest, bare and through package managers.

use std::os::unix::fs::symlink;

use super::*;

const TESTS: &str = "\
describe('sum', () => {
  test('adds', () => {
    expect(1 + 1).toBe(3);
  });
  test('halves', () => {
    expect({ half: 4 }).toEqual({ half: 5 });
  });
});
test('passes', () => {});
";

/// A package with `tool` installed, and a `test` script.
fn package(tool: &str, script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("package.json", format!(r#"{{"name":"demo","scripts":{{"test":"{script}"}}}}"#));
    sandbox.write("node_modules/.bin/.keep", "");
    symlink(sandbox.tool(tool), sandbox.path("node_modules/.bin").join(tool)).unwrap();
    sandbox
}

#[test]
fn red_to_green_with_tsc() {
    let (sandbox, tsc) = (package("tsc", "tsc"), "tsc");
    sandbox.write(
        "tsconfig.json",
        r#"{"compilerOptions":{"noEmit":true,"pretty":true,"lib":["es5"]}}"#,
    );
    sandbox.write("a.ts", "export const a: number = 'x';\nexport const b: number = 1;\n");
    ck(&sandbox, tsc).says("baseline recorded (1 error").says("a.ts(1,14): error TS2322");
    sandbox.write("b.ts", "export function open( {\n");
    ck(&sandbox, tsc).exits(1).says(" new, 0 fixed, 1 not checked\n");
    sandbox.write("b.ts", "");
    ck(&sandbox, tsc).exits(0).says("1 error, 0 warnings, 0 new");
    sandbox.write("a.ts", "export const a: number = 1;\nexport const b: number = 'x';\n");
    step(&sandbox, tsc, 1, "1 new, 1 fixed").says("a.ts(2,14)");
    sandbox.write("a.ts", "");
    step(&sandbox, tsc, 0, "0 errors, 0 warnings, 0 new, 1 fixed");

    sandbox.write("a.ts", "export const a: number = 'x';\n");
    for launcher in ["npx --no-install tsc", "pnpm exec tsc", "pnpm test", "yarn test", "bunx tsc"]
    {
        ck(&sandbox, launcher).says("baseline recorded (1 error");
    }

    sandbox.write("package.json", r#"{"scripts":{"test":"tsc -p first && tsc"}}"#);
    sandbox.write("first/tsconfig.json", r#"{"compilerOptions":{"noEmit":true,"lib":["es5"]}}"#);
    sandbox.write("first/c.ts", "export const c: string = 1;\n");
    sandbox.write("a.ts", "export const a: number = 'y';\n");
    ck(&sandbox, "pnpm test").exits(1).says("1 new, 0 fixed, 1 not checked\n");
}

#[test]
fn red_to_green_with_eslint() {
    let (sandbox, eslint) = (package("eslint", "true && eslint --max-warnings 1 ."), "npm test");
    let rules = "{ rules: { 'no-undef': 'error', 'no-var': 'warn' } }";
    sandbox.write("eslint.config.mjs", format!("export default [{rules}];\n"));
    sandbox.write("a.js", "var a = missing;\n");
    first(&sandbox, eslint, 1, "1 error, 1 warning")
        .says("error[no-undef] a.js:1:9")
        .omits("ruleId");
    sandbox.write("a.js", "var a = missing;\nopen(\n");
    step(&sandbox, eslint, 1, "1 new, 0 fixed, 2 not checked");
    sandbox.write("a.js", "var a = missing;\nvar b;\n");
    raw(&sandbox, eslint, 1).says("warning[no-var] a.js:2:1");
    sandbox.write("a.js", "var a = missing;\n");
    sandbox.write(
        "eslint.config.mjs",
        format!("export default [{rules}, {{ ignores: ['a.js'] }}];\n"),
    );
    step(&sandbox, eslint, 0, "nothing new, 3 not checked");
    sandbox.write("eslint.config.mjs", format!("export default [{rules}];\n"));
    sandbox.write("a.js", "");
    step(&sandbox, eslint, 0, "0 errors, 0 warnings, 0 new, 3 fixed");
}

fn red_to_green(sandbox: &Sandbox, command: &str) {
    sandbox.write("sum.test.js", TESTS);
    first(sandbox, command, 1, "1 passed, 2 failed");
    sandbox.edit("sum.test.js", "describe", "require('./missing');\ndescribe");
    step(sandbox, command, 1, "1 new, 0 fixed, 2 not checked").says("./missing");
    sandbox.edit("sum.test.js", "require('./missing');", "");
    sandbox.edit("sum.test.js", "half: 4", "half: 3");
    step(sandbox, command, 0, "0 new, 1 fixed, 1 changed")
        .says("\"half\": 3")
        .says("sum > adds sum.test.js:4");
    sandbox.edit("sum.test.js", "test('passes'", "test.only('passes'");
    step(sandbox, command, 0, "nothing new, 2 not checked");
    sandbox.edit("sum.test.js", "test.only('passes'", "test('passes'");
    sandbox.edit("sum.test.js", "test('halves'", "test.skip('halves'");
    sandbox.edit("sum.test.js", "toBe(3)", "toBe(2)");
    step(
        sandbox,
        command,
        0,
        "0 failed, 1 ignored; 0 errors, 0 warnings, 0 new, 1 fixed, 1 skipped",
    );
}

#[test]
fn red_to_green_with_jest() {
    red_to_green(&package("jest", "jest"), "jest");
}

#[test]
fn red_to_green_with_vitest_and_a_failure_outside_its_report() {
    let (sandbox, vitest) = (package("vitest", ""), "vitest run --globals");
    red_to_green(&sandbox, vitest);
    let rejects =
        "async () => { Promise.reject(Error('lost')); await new Promise(r => setTimeout(r)); }";
    sandbox.write("sum.test.js", TESTS.replace("() => {}", rejects));
    raw(&sandbox, vitest, 1).says("Unhandled Rejection");
}

#[test]
fn red_to_green_with_mocha_bun_and_nodes_own_runner() {
    let tests = "describe('sum', () => {\n  it('adds', () => { if (1 !== 2) throw new Error('no'); });\n  \
                 it('halves', () => { throw new Error('odd'); });\n  it('passes', () => {});\n});\n";
    for (script, import) in [
        ("mocha", ""),
        ("bun test", ""),
        ("node --test", "const { describe, it } = require('node:test');\n"),
    ] {
        let (sandbox, file) = (package("mocha", script), "test/a.test.js");
        sandbox.write(file, format!("{import}{tests}"));
        first(&sandbox, "npm test", 1 + i32::from(script == "mocha"), "1 passed, 2 failed")
            .says("halves");
        sandbox.edit(file, "1 !== 2", "1 !== 1");
        step(&sandbox, "npm test", 0, "0 new, 1 fixed").says("halves test/a.test.js:");
        sandbox.edit(file, "() => {}", "() => { throw new Error('new'); }");
        sandbox.edit(file, "it('halves'", "it.skip('halves'");
        step(&sandbox, "npm test", 1, "1 new, 0 fixed, 1 skipped").says("passes");
    }
}
