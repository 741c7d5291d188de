// Finds the native binaries, and starts them.

import { spawn, spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const require = createRequire(import.meta.url);

/** @typedef {import("../types/index.js").Place} Place */

/** @param {string} name */
function locate(name) {
  const { version } = require("../package.json");
  const platform = `${process.platform}-${process.arch}`;
  const advice = `add checkride-${version}-${platform}.tar.gz from this release to devDependencies`;
  let manifest;
  try {
    manifest = require.resolve(`checkride-${platform}/package.json`);
  } catch (cause) {
    throw new Error(`the binary for ${platform} is not installed; ${advice}`, { cause });
  }
  const found = require(manifest).version;
  if (found !== version) {
    throw new Error(`the binary for ${platform} is of version ${found}; ${advice}`);
  }
  return join(dirname(manifest), "bin", name);
}

/**
 * Hands this process's arguments to a binary, and ends as that does.
 * @param {string} name
 */
export function become(name) {
  try {
    const [file, args] = [locate(name), process.argv.slice(2)];
    // Before Node 22.15 this process must stay, and a signal sent to it alone is not passed on.
    process.execve?.(file, [file, ...args], process.env);
    const { error, status, signal } = spawnSync(file, args, { stdio: "inherit" });
    if (error) throw error;
    process.exitCode = status ?? 2;
    if (signal) process.kill(process.pid, signal);
  } catch (error) {
    process.exitCode = 2;
    console.error(`${name}: ${error instanceof Error ? error.message : error}`);
  }
}

/**
 * Runs a command to its end. Each option is a flag: `{ noCache: true }` is `--no-cache`.
 * @param {string} command
 * @param {Place & { signal?: AbortSignal }} options
 * @returns {Promise<{ exitCode: number, stdout: string, stderr: string }>}
 */
export function execute(command, { cwd, env, signal, ...options }) {
  return new Promise((resolve, reject) => {
    const args = [command, ...Object.entries(options).flatMap(flags)];
    const child = spawn(locate("checkride"), args, {
      cwd,
      env,
      signal,
      stdio: ["ignore", "pipe", "pipe"],
    });
    let [stdout, stderr] = ["", ""];
    child.stdout.setEncoding("utf8").on("data", (text) => (stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (stderr += text));
    child.on("error", (error) => reject(signal?.aborted ? error : unstarted(error, cwd)));
    child.on("close", (exitCode, ending) => {
      // A strict run of no checks exits 2 with a summary. Any other 2 has no answer.
      const hasAnswer = exitCode === 0 || exitCode === 1 || (command === "run" && stdout !== "");
      if (exitCode !== null && hasAnswer) resolve({ exitCode, stdout, stderr });
      else reject(refusal(stderr, ending));
    });
  });
}

/**
 * Calls a function of the Rust library.
 * @param {string} name
 * @param {unknown} argument
 * @param {Place} [place]
 */
export function call(name, argument, { cwd, env } = {}) {
  const { error, status, signal, stdout, stderr } = spawnSync(locate("checkride"), ["npm-bridge"], {
    cwd,
    env,
    input: JSON.stringify({ [name]: argument }),
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  if (status === 0) return JSON.parse(stdout);
  throw error && !stderr ? unstarted(error, cwd) : refusal(stderr, signal);
}

/** @param {[string, unknown]} option */
function flags([name, value]) {
  const flag = `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
  if (value === true) return [flag];
  return value === false ? [] : [value ?? []].flat().map((each) => `${flag}=${each}`);
}

/**
 * @param {string} stderr
 * @param {string | null} signal
 */
function refusal(stderr, signal) {
  return new Error(signal ? `checkride was ended by ${signal}` : stderr.trim());
}

/**
 * Node blames the binary where the directory is missing.
 * @param {Error} cause
 * @param {string} [cwd]
 */
function unstarted(cause, cwd = ".") {
  return new Error(`checkride could not start in ${cwd}: ${cause.message}`, { cause });
}
