// Loaded into each of vitest's worker threads, so that the tracer can tell its reads from the others'.
//
// Node makes an asynchronous file call on a thread that all workers share. So this thread first
// stats each of the call's paths, which to the tracer is a read. If the call writes there, two parties
// have then used the path, and the file runs each time.
"use strict";

const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { parentPort } = require("node:worker_threads");

// A test may replace any of these.
const { apply } = Reflect;

// A thread that a test starts has this helper too, but not the variable.
const told = process.env.CHECKRIDE_THREAD;
delete process.env.CHECKRIDE_THREAD;
process.execArgv = process.execArgv.filter((arg) => !arg.endsWith(__filename));
if (told && parentPort) {
  const { mark, followsFunctions } = JSON.parse(told);
  const post = parentPort.postMessage.bind(parentPort);
  fs.existsSync(mark);
  repeatReads(() => post({ isUnseen: true }));
  if (followsFunctions) require("./coverage.cjs").watch(parentPort, "postMessage");
}

/** @param {() => void} giveUp For what may use a path unseen. */
function repeatReads(giveUp) {
  const binding = fsBinding();
  const { FSReqCallback, kUsePromises } = binding;
  const { readdirSync, statSync } = fs;
  let calls = 0;
  /**
   * @param {string} name
   * @param {unknown[]} args
   */
  const repeat = (name, args) => {
    calls += 1;
    // A descriptor was opened by an earlier call.
    if (typeof args[0] === "number") return;
    if (name === "readdirRecursive") return giveUp();
    for (const path of args.slice(0, /^(rename|copyFile|(sym)?link)$/.test(name) ? 2 : 1)) {
      if (typeof path !== "string" && !(path instanceof Uint8Array)) continue;
      const text = typeof path === "string" ? path : Buffer.from(path);
      try {
        if (name === "readdir") readdirSync(text);
        else statSync(text, { throwIfNoEntry: false });
      } catch {
        // The call itself fails likewise.
      }
    }
  };
  for (const [name, it] of Object.entries(binding)) {
    if (it?.prototype?.run) spy(it.prototype, "run", (args) => repeat(name, args));
    else if (typeof it === "function" && /^[a-z]/.test(name)) {
      spy(binding, name, (args) => args.some((arg) => arg === kUsePromises || arg instanceof FSReqCallback) && repeat(name, args));
    }
  }

  // These reach the shared thread by another way.
  process.on("worker", giveUp);
  spy(process, "dlopen", giveUp);
  for (const owner of [fs, fs.promises]) spy(owner, "opendir", giveUp);
  spy(fs, "opendirSync", giveUp);
  syncBuiltinESMExports();

  // Another release of Node may go past that binding.
  const [missing, ignore] = [`${__filename}/missing`, () => {}];
  for (const name of /** @type {const} */ (["readFile", "writeFile", "open", "readdir", "stat"])) {
    const [before, more] = [calls, name === "writeFile" ? [""] : []];
    apply(fs[name], fs, [missing, ...more, ignore]);
    apply(fs.promises[name], fs.promises, [missing, ...more]).catch(ignore);
    if (calls < before + 2) giveUp();
  }
}

/** @returns {any} What Node's own `fs` calls. */
function fsBinding() {
  // `--throw-deprecation` is for the tests' code.
  const own = /** @type {any} */ (process);
  const { noDeprecation } = own;
  Reflect.set(own, "noDeprecation", true);
  const binding = own.binding("fs");
  Reflect.set(own, "noDeprecation", noDeprecation);
  return binding;
}

/**
 * @param {any} owner
 * @param {string} name
 * @param {(args: unknown[]) => unknown} note
 */
function spy(owner, name, note) {
  owner[name] = new Proxy(owner[name], { apply: (target, self, args) => (note(args), apply(target, self, args)) });
}
