//! `go build`, `go vet` and `go test`.

use super::*;

fn module() -> Space {
    let space = Space::new();
    space.write("go.mod", "module example.com/demo\n\ngo 1.26\n");
    space
}

#[test]
fn red_to_green_with_go_build() {
    let (space, build) = (module(), "go build ./...");
    space.write("base/base.go", "package base\n");
    space.write(
        "app/app.go",
        "package app\n\nimport _ \"example.com/demo/base\"\n\nvar A int = \"x\"\n",
    );
    first(&space, build, 1, "1 error").says("app/app.go:5:13").omits("demo/base");
    space.write("base/base.go", "package base\n\nvar B = missing\n");
    step(&space, build, 1, "1 new, 0 fixed, 1 not checked");
    space.write("base/base.go", "package base\n");
    step(&space, build, 0, "0 new, 1 fixed");

    // The compiler stops at ten errors, which pushes the known one out of view.
    let many: String = (0..11).map(|n| format!("var V{n} int = \"{n}\"\n")).collect();
    space.write("app/a.go", format!("package app\n{many}"));
    step(&space, build, 1, "10 new, 0 fixed, 1 not checked");
    space.write("app/a.go", "package app\n");
    space.write("app/app.go", "package app\n");
    step(&space, build, 0, "0 errors, 0 warnings, 0 new, 11 fixed");
}

#[test]
fn red_to_green_with_go_vet() {
    let (space, vet) = (module(), "go vet ./...");
    space.write("a.go", "package demo\n\nfunc A(n int) {\n\tn = n\n}\n");
    first(&space, vet, 1, "1 error").says("self-assignment");
    space.write("b.go", "package demo\n\nvar B = missing\n");
    step(&space, vet, 1, "1 new, 0 fixed, 1 not checked");
    space.write("b.go", "package demo\n");
    step(&space, vet, 0, "0 new, 1 fixed").says("a.go:4:2");
    space.edit("a.go", "n = n", "");
    step(&space, vet, 0, "0 errors, 0 warnings, 0 new, 1 fixed");
}

#[test]
fn red_to_green_with_go_test() {
    let (mut space, test) = (module(), "go test ./...");
    let source = "package a\n\nimport \"testing\"\n\nfunc TestA(t *testing.T) {\n\t// first\n}\n\n\
        func TestB(t *testing.T) {\n\tt.Run(\"sub\", func(t *testing.T) { t.Error(\"got 9\") })\n}\n\n\
        func TestC(t *testing.T) {\n\tt.Error(\"wrong\")\n}\n";
    space.write("a/a_test.go", source);
    first(&space, test, 1, "1 passed, 2 failed").says("--- FAIL: TestB/sub").omits("=== RUN");
    space.edit("a/a_test.go", "// first", "missing()");
    step(&space, test, 1, "1 new, 0 fixed, 2 not checked");
    space.edit("a/a_test.go", "missing()", "panic(\"early\")");
    step(&space, test, 1, "1 new, 1 fixed, 2 not checked").says("panic: early");
    space.edit("a/a_test.go", "panic(\"early\")", "\n");
    step(&space, test, 0, "0 new, 1 fixed").says("TestB/sub a/a_test.go:11  got 9");
    let fatal = "package a\n\nimport (\n\t\"log\"\n\t\"testing\"\n)\n\nfunc TestZ(*testing.T) { log.Fatal(\"boom\") }\n";
    space.write("a/z_test.go", fatal);
    raw(&space, test, 1).says("boom");
    space.remove("a/z_test.go");
    space.set_env("GOFLAGS", "-run=TestA");
    step(&space, test, 0, "nothing new, 2 not checked");
    space.set_env("GOFLAGS", "");
    space.edit("a/a_test.go", "t.Error(\"got 9\")", "");
    space.edit("a/a_test.go", "func TestC", "func unusedC");
    step(&space, test, 0, "0 new, 1 fixed, 1 removed");
}
