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
assert.deepEqual([isParseable("shellcheck"), isParseable("unknown")], [true, false]);

assert.equal((await checkride.runChecks({ only: ["links"], strict: true })).exitCode, 2);
await assert.rejects(checkride.runChecks({ only: ["--all"] }), /unknown token '--all'/);
await assert.rejects(checkride.runChecks({ cwd: "absent" }), /could not start in absent/);
await assert.rejects(checkride.runChecks({ signal: AbortSignal.abort() }), { name: "AbortError" });
// @ts-expect-error A mistyped option must not pass in silence.
await assert.rejects(checkride.runChecks({ strikt: true }), /--strikt/);
// @ts-expect-error Nor here.
assert.throws(() => checkride.selectChecks({ onyl: ["lint"] }), /onyl/);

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
console.log("kept");
