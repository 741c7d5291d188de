import { realpathSync } from "node:fs";
import { join } from "node:path";

import { call, execute } from "./binary.js";

/** @import * as Api from "../types/index.js" */

/** @type {typeof Api} */
const registry = call("registry", {});

export const { SLOTS, ADAPTERS, PACKS, TOOLS, SCHEMA_VERSION, DEFAULT_TIMEOUT_SECONDS } = registry;

/** @type {typeof Api.runChecks} */
export async function runChecks(options = {}) {
  // Before the wait, during which this process may change directory.
  const start = real(options?.cwd || ".");
  const { exitCode, stdout, stderr } = await execute("run", asJson(options));
  const [summary, root] = [JSON.parse(stdout), rootOf(start, stderr)];
  return { exitCode, summary, stderr, root, out: summary.run.out ?? join(root, ".check") };
}

/** @type {typeof Api.runInit} */
export async function runInit(options = {}) {
  return JSON.parse((await execute("init", asJson(options))).stdout);
}

/** @type {typeof Api.runDoctor} */
export async function runDoctor(options = {}) {
  const { exitCode, stdout } = await execute("doctor", asJson(options));
  return { exitCode, report: JSON.parse(stdout) };
}

/** @type {typeof Api.runFix} */
export function runFix(options = {}) {
  return execute("fix", options);
}

/** @type {typeof Api.loadConfig} */
export function loadConfig(options = {}) {
  const { cwd, env, ...flags } = typeof options === "string" ? { cwd: options } : options;
  return call("loadConfig", flags, { cwd, env });
}

/** @type {typeof Api.resolveChecks} */
export function resolveChecks({ cwd, env, ...flags } = {}) {
  return call("resolveChecks", flags, { cwd, env });
}

/** @type {typeof Api.selectChecks} */
export function selectChecks({ cwd, env, ...flags } = {}) {
  return call("selectChecks", flags, { cwd, env });
}

/** @param {Api.Place} options */
function asJson(options) {
  return { ...options, json: true };
}

/** @param {string} dir */
function real(dir) {
  try {
    return realpathSync.native(dir);
  } catch {
    // The command cannot start there either, and that error says more.
    return dir;
  }
}

/**
 * The binary names the directory that it moves up to. It escapes control characters there, so only
 * the depth is taken from it.
 * @param {string} start
 * @param {string} stderr
 */
function rootOf(start, stderr) {
  const above = /(?:^|\n)checkride: running in ([^\n]+)/.exec(stderr)?.[1];
  if (above === undefined) return start;
  return above === "/" ? above : start.split("/", above.split("/").length).join("/");
}
