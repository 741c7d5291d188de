// The npm package, as a caller names it. It is type-checked and run against the installed package,
// in a repo whose `scripts/a.sh` fails shellcheck.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";

import * as checkride from "checkride";
import {
  type Finding,
  type ParseOptions,
  findingsFor,
  isParseable,
  parseFindings,
} from "checkride/findings";

const options: checkride.RunOptions = { strict: true, only: ["lint"], noCache: true, all: false };
const result: checkride.RunResult = await checkride.runChecks(options);
const summary: checkride.Summary = result.summary;
assert.equal(result.exitCode, 1);
assert.deepEqual(summary, JSON.parse(readFileSync(".check/summary.json", "utf8")));

const lint: checkride.SummaryCheck = summary.checks[0];
const found: Finding[] = findingsFor(lint, ".check", { repoRoot: process.cwd() }) ?? [];
assert.deepEqual(
  found.map(({ file, line, rule, gates }) => [file, line, rule, gates]),
  [["scripts/a.sh", 2, "SC2086", true]],
);
const how: ParseOptions = { root: "scripts" };
assert.deepEqual(
  parseFindings("shellcheck", readFileSync(`.check/${lint.output_file}`, "utf8"), how),
  found,
);
assert.equal(parseFindings("shellcheck", "not its JSON"), null);
assert.equal(findingsFor({ ...lint, skipped: true }, ".check"), null);
assert.deepEqual(parseFindings("tsc", "Segmentation fault (core dumped)\n"), []);
assert.deepEqual([isParseable("shellcheck"), isParseable("unknown")], [true, false]);

const repo = process.cwd();
assert.deepEqual([result.root, result.out], [repo, `${repo}/.check`]);
mkdirSync("plain/below", { recursive: true });
process.chdir("plain/below");
for (const [flags, dir] of [
  [{}, ".check"],
  [{ cwd: ".." }, ".check"],
  [{ out: "typed" }, "plain/below/typed"],
  [{ env: { ...process.env, CHECKRIDE_OUT: "inherited" } }, "inherited"],
] as const) {
  const { summary, root, out } = await checkride.runChecks({ only: ["lint"], ...flags });
  assert.deepEqual([root, out], [repo, `${repo}/${dir}`]);
  assert.deepEqual(findingsFor(summary.checks[0], out, { repoRoot: root }), found);
}
process.chdir(repo);

assert.equal((await checkride.runChecks({ only: ["links"], strict: true })).exitCode, 2);
await assert.rejects(checkride.runChecks({ only: ["--all"] }), /unknown token '--all'/);
await assert.rejects(checkride.runChecks({ cwd: "absent" }), /could not start in absent/);
await assert.rejects(checkride.runChecks({ signal: AbortSignal.abort() }), { name: "AbortError" });
// @ts-expect-error A mistyped option must not pass in silence.
await assert.rejects(checkride.runChecks({ strikt: true }), /--strikt/);
// @ts-expect-error Nor here.
assert.throws(() => checkride.selectChecks({ onyl: ["lint"] }), /onyl/);
// @ts-expect-error An option that is off gives no flag to refuse.
assert.equal((await checkride.runChecks({ only: ["lint"], strikt: false })).exitCode, 1);
// @ts-expect-error The original's callers pass this.
assert.deepEqual(parseFindings("tsc", "", { slot: "types" }), []);

const config: checkride.Config | null = checkride.loadConfig(".");
assert.deepEqual(config, JSON.parse(readFileSync("checkride.config.json", "utf8")));
assert.throws(() => checkride.loadConfig({ config: "absent.json" }), /no such file/);
const resolved: checkride.ResolvedCheck[] = checkride.resolveChecks();
assert.ok(resolved.some(({ name, optIn }) => name === "scripts:format" && optIn));
assert.deepEqual(
  checkride
    .selectChecks({ only: ["lint"] })
    .map(({ name, slot, target, adapter, skip }) => [name, slot, target, adapter, skip]),
  [["scripts:lint", "lint", "scripts", "shellcheck", null]],
);

const doctor: checkride.DoctorResult = await checkride.runDoctor({ only: ["lint"] });
assert.equal(doctor.exitCode, doctor.report.ok ? 0 : 1);
assert.equal(doctor.report.checks.find((row) => row.name === "scripts:lint")?.status, "ok");

const cwd = "../elsewhere";
mkdirSync(cwd);
const planned: checkride.InitResult = await checkride.runInit({ cwd, lang: "rust", dryRun: true });
assert.ok(
  planned.files.some(({ path }) => path === "Cargo.toml") && !existsSync(`${cwd}/Cargo.toml`),
);

const tidy = { command: "sh", args: ["-c", ":"], fixArgs: ["-c", 'echo "$WORD"; exit 3'] };
writeFileSync(`${cwd}/checkride.config.json`, JSON.stringify({ checks: { tidy } }));
const fixed: checkride.FixResult = await checkride.runFix({
  cwd,
  env: { ...process.env, WORD: "tried" },
});
assert.deepEqual([fixed.exitCode, fixed.stdout], [1, "tried\n"]);

assert.ok(
  checkride.SLOTS.some((it: checkride.Slot) => it.name === "format" && it.optIn && it.perTarget),
);
assert.ok(
  checkride.ADAPTERS.some(
    (it: checkride.Adapter) => it.pack === "go" && it.slot === "lint" && it.tool,
  ),
);
assert.ok(checkride.PACKS.some((it: checkride.Pack) => it.markers.includes("go.mod")));
assert.ok(checkride.TOOLS.some((it: checkride.Tool) => it.name === "ruff" && it.mise.length > 0));
assert.deepEqual([checkride.SCHEMA_VERSION, checkride.DEFAULT_TIMEOUT_SECONDS], [1, 600]);

// The released types, written out. Removing or retyping a member fails; adding one passes.

type Same<A, B> =
  (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;

/** `Now`, without what it has gained since `Was` at any depth. */
type Cut<Now, Was> = Now extends readonly unknown[]
  ? { [At in keyof Now]: Cut<Now[At], Was extends readonly (infer Item)[] ? Item : never> }
  : Now extends AbortSignal | string | number | boolean | null | undefined
    ? Now
    : { [Key in keyof Now as Key & keyof Was]: Cut<Now[Key], NonNullable<Was[Key & keyof Was]>> };

/** Compiles only where `Now` still has each member of `Was`, as optional and of the same type. */
function keeps<Now, Was>(_proof: Same<Cut<Now, Was>, Cut<Was, Was>>) {}

declare namespace Was {
  interface Place { cwd?: string; env?: Record<string, string | undefined> }
  interface ConfigOptions extends Place { config?: string }
  interface ResolveOptions extends ConfigOptions {
    defaults?: string;
    pins?: string;
    discover?: boolean;
    staticOnly?: boolean;
  }
  interface Selection {
    only?: readonly string[];
    skip?: readonly string[];
    include?: readonly string[];
    all?: boolean;
  }
  interface RunOptions extends ResolveOptions, Selection {
    changed?: boolean;
    base?: string;
    bail?: boolean;
    strict?: boolean;
    digest?: boolean;
    delta?: boolean;
    noCache?: boolean;
    concurrency?: number;
    out?: string;
    signal?: AbortSignal;
  }
  interface RunResult {
    exitCode: number;
    summary: Summary;
    stderr: string;
    root: string;
    out: string;
  }
  interface InitOptions extends Place {
    baseline?: boolean;
    add?: readonly string[];
    harness?: readonly string[];
    hook?: readonly string[];
    noHook?: boolean;
    force?: boolean;
    dryRun?: boolean;
    lang?: string;
    shape?: string;
    name?: string;
    scope?: string;
    module?: string;
    license?: string;
    author?: string;
  }
  interface InitResult {
    shape: string | null;
    dry_run: boolean;
    files: { path: string; is_new: boolean }[];
    targets: SummaryTarget[];
    checks: {
      name: string;
      adapter: string;
      standing: string;
      findings: number;
      detail: string | null;
    }[];
    green: boolean | null;
    notes: string[];
    next_steps: string[];
  }
  interface DoctorResult {
    exitCode: number;
    report: {
      ok: boolean;
      platform: { os: string; arch: string };
      packageManager: string;
      mode: string;
      pack?: string;
      targets?: SummaryTarget[];
      checks: DoctorRow[];
    };
  }
  interface DoctorRow {
    name: string;
    category: string;
    required: boolean;
    status: string;
    found: string | null;
    expected: string | null;
    hint: string | null;
  }
  interface FixResult { exitCode: number; stdout: string; stderr: string }
  interface ResolvedCheck {
    name: string;
    slot: string;
    target: string | null;
    adapter: string | null;
    optIn: boolean;
    skip: string | null;
  }
  interface Slot { name: string; optIn: boolean; perTarget: boolean }
  interface Adapter {
    name: string;
    slot: string;
    pack: string;
    description: string;
    tool: string | null;
  }
  interface Pack { name: string; markers: readonly string[] }
  interface Tool { name: string; pack: string; mise: readonly string[] }
  interface Summary {
    schema_version: number;
    timestamp: string;
    ok: boolean;
    checks_run: number;
    total_duration_ms: number;
    run: SummaryRun;
    git?: { head: string; dirty: boolean; base?: { ref: string; sha: string } };
    targets?: SummaryTarget[];
    checks: SummaryCheck[];
    digest?: string;
    delta?: SummaryDelta;
  }
  interface SummaryRun {
    partial: boolean;
    only?: string[];
    skip?: string[];
    include?: string[];
    all?: boolean;
    changed?: boolean;
    static_only?: boolean;
    discover?: boolean;
    config?: string;
    defaults?: string;
    pins?: string;
    out?: string;
    shard?: string;
  }
  interface SummaryTarget { name: string; pack: string; root: string; discovered?: boolean }
  interface SummaryCheck {
    name: string;
    target?: string;
    slot?: string;
    pack?: string;
    cwd?: string;
    adapter: string | null;
    description: string;
    ok: boolean;
    skipped?: boolean;
    reason?: string;
    exit_code: number | null;
    duration_ms: number;
    output_file: string | null;
    origin?: string;
    detected_by?: string;
    argv?: string[];
    pin_source?: string;
    tool_version?: string;
    toolchain_version?: string;
    narrowed?: { units: string[]; total: number };
    baselined?: number;
    new_count?: number;
    new?: string[];
    baseline_captured_with?: {
      pin_source: string;
      tool_version?: string;
      toolchain_version?: string;
    };
    cached?: boolean;
    cache?: { key?: string; reason?: string };
  }
  interface SummaryDelta {
    new: number;
    changed: number;
    flaky: number;
    still_failing: number;
    fixed: number;
    unchecked: number;
    removed: number;
    failures: { check: string; change: string; id: string; headline: string; detail?: string }[];
  }
  interface Finding {
    file: string;
    line?: number;
    column?: number;
    rule: string;
    message: string;
    severity?: string;
    gates: boolean;
  }
  interface ParseOptions { repoRoot?: string; root?: string; argv?: readonly string[] }
}

keeps<checkride.Place, Was.Place>(true);
keeps<checkride.ConfigOptions, Was.ConfigOptions>(true);
keeps<checkride.ResolveOptions, Was.ResolveOptions>(true);
keeps<checkride.Selection, Was.Selection>(true);
keeps<checkride.RunOptions, Was.RunOptions>(true);
keeps<checkride.RunResult, Was.RunResult>(true);
keeps<checkride.InitOptions, Was.InitOptions>(true);
keeps<checkride.InitResult, Was.InitResult>(true);
keeps<checkride.DoctorResult, Was.DoctorResult>(true);
keeps<checkride.DoctorRow, Was.DoctorRow>(true);
keeps<checkride.FixResult, Was.FixResult>(true);
keeps<checkride.ResolvedCheck, Was.ResolvedCheck>(true);
keeps<checkride.Slot, Was.Slot>(true);
keeps<checkride.Adapter, Was.Adapter>(true);
keeps<checkride.Pack, Was.Pack>(true);
keeps<checkride.Tool, Was.Tool>(true);
keeps<checkride.Summary, Was.Summary>(true);
keeps<checkride.SummaryRun, Was.SummaryRun>(true);
keeps<checkride.SummaryTarget, Was.SummaryTarget>(true);
keeps<checkride.SummaryCheck, Was.SummaryCheck>(true);
keeps<checkride.SummaryDelta, Was.SummaryDelta>(true);
keeps<Finding, Was.Finding>(true);
keeps<ParseOptions, Was.ParseOptions>(true);
true satisfies Same<checkride.Config, Record<string, unknown>>;

// A function's options are locked apart, since one that takes fewer is still assignable.
type Takes<Call extends (...args: never) => unknown, At extends number = 0> = Exclude<
  Parameters<Call>[At],
  string | undefined
>;
type Selecting = Was.ResolveOptions & Was.Selection;
type Fixing = Was.ConfigOptions & Was.Selection;
keeps<Takes<typeof checkride.runChecks>, Was.RunOptions>(true);
keeps<Takes<typeof checkride.runInit>, Was.InitOptions>(true);
keeps<Takes<typeof checkride.runDoctor>, Selecting>(true);
keeps<Takes<typeof checkride.runFix>, Fixing>(true);
keeps<Takes<typeof checkride.loadConfig>, Was.ConfigOptions>(true);
keeps<Takes<typeof checkride.resolveChecks>, Was.ResolveOptions>(true);
keeps<Takes<typeof checkride.selectChecks>, Selecting>(true);
keeps<Takes<typeof parseFindings, 2>, Was.ParseOptions>(true);
keeps<Takes<typeof findingsFor, 2>, { repoRoot?: string }>(true);

checkride satisfies {
  SLOTS: readonly Was.Slot[];
  ADAPTERS: readonly Was.Adapter[];
  PACKS: readonly Was.Pack[];
  TOOLS: readonly Was.Tool[];
  SCHEMA_VERSION: number;
  DEFAULT_TIMEOUT_SECONDS: number;
  runChecks: (options?: Was.RunOptions) => Promise<Was.RunResult>;
  runInit: (options?: Was.InitOptions) => Promise<Was.InitResult>;
  runDoctor: (options?: Selecting) => Promise<Was.DoctorResult>;
  runFix: (options?: Fixing) => Promise<Was.FixResult>;
  loadConfig: (options?: string | Was.ConfigOptions) => Record<string, unknown> | null;
  resolveChecks: (options?: Was.ResolveOptions) => Was.ResolvedCheck[];
  selectChecks: (options?: Selecting) => Was.ResolvedCheck[];
};
type Found = Was.Finding[] | null;
isParseable satisfies (adapter: string) => boolean;
parseFindings satisfies (adapter: string, raw: string, options?: Was.ParseOptions) => Found;
findingsFor satisfies (it: Was.SummaryCheck, dir: string, options?: { repoRoot?: string }) => Found;

console.log("kept");
