//! `go build`, `go vet` and `go test`.

use super::*;

fn module() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("go.mod", "module example.com/demo\n\ngo 1.26\n");
    sandbox
}

#[test]
fn red_to_green_with_go_build() {
    let (sandbox, build) = (module(), "go build ./...");
    sandbox.write("base/base.go", "package base\n");
    sandbox.write(
        "app/app.go",
        "package app\n\nimport _ \"example.com/demo/base\"\n\nvar A int = \"x\"\n",
    );
    first(&sandbox, build, 1, "1 error").says("app/app.go:5:13").omits("demo/base");
    sandbox.write("base/base.go", "package base\n\nvar B = missing\n");
    step(&sandbox, build, 1, "1 new, 0 fixed, 1 not checked");
    sandbox.write("base/base.go", "package base\n");
    step(&sandbox, build, 0, "0 new, 1 fixed");

    // The compiler stops at ten errors, which pushes the known one out of view.
    let many: String = (0..11).map(|n| format!("var V{n} int = \"{n}\"\n")).collect();
    sandbox.write("app/a.go", format!("package app\n{many}"));
    step(&sandbox, build, 1, "10 new, 0 fixed, 1 not checked");
    sandbox.write("app/a.go", "package app\n");
    sandbox.write("app/app.go", "package app\n");
    step(&sandbox, build, 0, "0 errors, 0 warnings, 0 new, 11 fixed");
}

#[test]
fn red_to_green_with_go_vet() {
    let (sandbox, vet) = (module(), "go vet ./...");
    sandbox.write("a.go", "package demo\n\nfunc A(n int) {\n\tn = n\n}\n");
    first(&sandbox, vet, 1, "1 error").says("self-assignment");
    sandbox.write("b.go", "package demo\n\nvar B = missing\n");
    step(&sandbox, vet, 1, "1 new, 0 fixed, 1 not checked");
    sandbox.write("b.go", "package demo\n");
    step(&sandbox, vet, 0, "0 new, 1 fixed").says("a.go:4:2");
    sandbox.edit("a.go", "n = n", "");
    step(&sandbox, vet, 0, "0 errors, 0 warnings, 0 new, 1 fixed");
}

#[test]
fn red_to_green_with_go_test() {
    let (mut sandbox, test) = (module(), "go test ./...");
    let source = "package a\n\nimport \"testing\"\n\nfunc TestA(t *testing.T) {\n\t// first\n}\n\n\
        func TestB(t *testing.T) {\n\tt.Run(\"sub\", func(t *testing.T) { t.Error(\"got 9\") })\n}\n\n\
        func TestC(t *testing.T) {\n\tt.Error(\"wrong\")\n}\n";
    sandbox.write("a/a_test.go", source);
    first(&sandbox, test, 1, "1 passed, 2 failed").says("--- FAIL: TestB/sub").omits("=== RUN");
    sandbox.edit("a/a_test.go", "// first", "missing()");
    step(&sandbox, test, 1, "1 new, 0 fixed, 2 not checked");
    sandbox.edit("a/a_test.go", "missing()", "panic(\"early\")");
    step(&sandbox, test, 1, "1 new, 1 fixed, 2 not checked").says("panic: early");
    sandbox.edit("a/a_test.go", "panic(\"early\")", "\n");
    step(&sandbox, test, 0, "0 new, 1 fixed").says("TestB/sub a/a_test.go:11  got 9");
    let fatal = "package a\n\nimport (\n\t\"log\"\n\t\"testing\"\n)\n\nfunc TestZ(*testing.T) { log.Fatal(\"boom\") }\n";
    sandbox.write("a/z_test.go", fatal);
    raw(&sandbox, test, 1).says("boom");
    sandbox.remove("a/z_test.go");
    sandbox.set_env("GOFLAGS", "-run=TestA");
    step(&sandbox, test, 0, "nothing new, 2 not checked");
    sandbox.set_env("GOFLAGS", "");
    sandbox.edit("a/a_test.go", "t.Error(\"got 9\")", "");
    sandbox.edit("a/a_test.go", "func TestC", "func unusedC");
    step(&sandbox, test, 0, "0 new, 1 fixed, 1 removed");
}
