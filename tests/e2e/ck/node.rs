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
fn package(tool: &str, script: &str) -> Space {
    let space = Space::new();
    space.write("package.json", format!(r#"{{"name":"demo","scripts":{{"test":"{script}"}}}}"#));
    space.write("node_modules/.bin/.keep", "");
    symlink(space.tool(tool), space.path("node_modules/.bin").join(tool)).unwrap();
    space
}

#[test]
fn red_to_green_with_tsc() {
    let (space, tsc) = (package("tsc", "tsc"), "tsc");
    space.write(
        "tsconfig.json",
        r#"{"compilerOptions":{"noEmit":true,"pretty":true,"lib":["es5"]}}"#,
    );
    space.write("a.ts", "export const a: number = 'x';\nexport const b: number = 1;\n");
    ck(&space, tsc).says("baseline recorded (1 error").says("a.ts(1,14): error TS2322");
    space.write("b.ts", "export function open( {\n");
    ck(&space, tsc).exits(1).says(" new, 0 fixed, 1 not checked\n");
    space.write("b.ts", "");
    ck(&space, tsc).exits(0).says("1 error, 0 warnings, 0 new");
    space.write("a.ts", "export const a: number = 1;\nexport const b: number = 'x';\n");
    step(&space, tsc, 1, "1 new, 1 fixed").says("a.ts(2,14)");
    space.write("a.ts", "");
    step(&space, tsc, 0, "0 errors, 0 warnings, 0 new, 1 fixed");

    space.write("a.ts", "export const a: number = 'x';\n");
    for launcher in ["npx --no-install tsc", "pnpm exec tsc", "pnpm test", "yarn test", "bunx tsc"]
    {
        ck(&space, launcher).says("baseline recorded (1 error");
    }

    space.write("package.json", r#"{"scripts":{"test":"tsc -p first && tsc"}}"#);
    space.write("first/tsconfig.json", r#"{"compilerOptions":{"noEmit":true,"lib":["es5"]}}"#);
    space.write("first/c.ts", "export const c: string = 1;\n");
    space.write("a.ts", "export const a: number = 'y';\n");
    ck(&space, "pnpm test").exits(1).says("1 new, 0 fixed, 1 not checked\n");
}

#[test]
fn red_to_green_with_eslint() {
    let (space, eslint) = (package("eslint", "true && eslint --max-warnings 1 ."), "npm test");
    let rules = "{ rules: { 'no-undef': 'error', 'no-var': 'warn' } }";
    space.write("eslint.config.mjs", format!("export default [{rules}];\n"));
    space.write("a.js", "var a = missing;\n");
    first(&space, eslint, 1, "1 error, 1 warning").says("error[no-undef] a.js:1:9").omits("ruleId");
    space.write("a.js", "var a = missing;\nopen(\n");
    step(&space, eslint, 1, "1 new, 0 fixed, 2 not checked");
    space.write("a.js", "var a = missing;\nvar b;\n");
    raw(&space, eslint, 1).says("warning[no-var] a.js:2:1");
    space.write("a.js", "var a = missing;\n");
    space.write(
        "eslint.config.mjs",
        format!("export default [{rules}, {{ ignores: ['a.js'] }}];\n"),
    );
    step(&space, eslint, 0, "nothing new, 3 not checked");
    space.write("eslint.config.mjs", format!("export default [{rules}];\n"));
    space.write("a.js", "");
    step(&space, eslint, 0, "0 errors, 0 warnings, 0 new, 3 fixed");
}

fn red_to_green(space: &Space, command: &str) {
    space.write("sum.test.js", TESTS);
    first(space, command, 1, "1 passed, 2 failed");
    space.edit("sum.test.js", "describe", "require('./missing');\ndescribe");
    step(space, command, 1, "1 new, 0 fixed, 2 not checked").says("./missing");
    space.edit("sum.test.js", "require('./missing');", "");
    space.edit("sum.test.js", "half: 4", "half: 3");
    step(space, command, 0, "0 new, 1 fixed, 1 changed")
        .says("\"half\": 3")
        .says("sum > adds sum.test.js:4");
    space.edit("sum.test.js", "test('passes'", "test.only('passes'");
    step(space, command, 0, "nothing new, 2 not checked");
    space.edit("sum.test.js", "test.only('passes'", "test('passes'");
    space.edit("sum.test.js", "test('halves'", "test.skip('halves'");
    space.edit("sum.test.js", "toBe(3)", "toBe(2)");
    step(space, command, 0, "0 failed, 1 ignored; 0 errors, 0 warnings, 0 new, 1 fixed, 1 skipped");
}

#[test]
fn red_to_green_with_jest() {
    red_to_green(&package("jest", "jest"), "jest");
}

#[test]
fn red_to_green_with_vitest_and_a_failure_outside_its_report() {
    let (space, vitest) = (package("vitest", ""), "vitest run --globals");
    red_to_green(&space, vitest);
    let rejects =
        "async () => { Promise.reject(Error('lost')); await new Promise(r => setTimeout(r)); }";
    space.write("sum.test.js", TESTS.replace("() => {}", rejects));
    raw(&space, vitest, 1).says("Unhandled Rejection");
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
        let (space, file) = (package("mocha", script), "test/a.test.js");
        space.write(file, format!("{import}{tests}"));
        first(&space, "npm test", 1 + i32::from(script == "mocha"), "1 passed, 2 failed")
            .says("halves");
        space.edit(file, "1 !== 2", "1 !== 1");
        step(&space, "npm test", 0, "0 new, 1 fixed").says("halves test/a.test.js:");
        space.edit(file, "() => {}", "() => { throw new Error('new'); }");
        space.edit(file, "it('halves'", "it.skip('halves'");
        step(&space, "npm test", 1, "1 new, 0 fixed, 1 skipped").says("passes");
    }
}
