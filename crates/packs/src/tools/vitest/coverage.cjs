// Loaded into each of vitest's workers. As its file ends, it tells vitest's process which functions
// of each module were never entered, and the text of each function that someone asked for.
"use strict";

const vm = require("node:vm");
const { isMainThread } = require("node:worker_threads");
const { Watcher, unenteredFrom } = require("../js_functions/watcher.cjs");
const { bare } = require("./code.cjs");

/** What vitest puts around a module's code. */
const [OPENING, CLOSING] = [")=>{{", "\n}}"];

// A test may replace it.
const { Object } = globalThis;

/** @type {Record<string, string[]>} What was evaluated under each file name. */
const sources = Object.create(null);

// The tests do not see this helper, nor do the processes that they start.
process.execArgv = process.execArgv.filter((arg) => !arg.endsWith(__filename));
if (isMainThread && process.send) watch(process, "send");
exports.watch = watch;

/**
 * @param {any} channel
 * @param {string} method The one by which the worker sends vitest a message.
 */
function watch(channel, method) {
  if (process.env.NODE_V8_COVERAGE) return;
  const [send, watcher] = [channel[method], new Watcher()];
  watcher.spy(vm, "runInThisContext", (_, [source, options]) => {
    watcher.noteCode(source);
    if (options?.filename) (sources[options.filename] ??= []).push(source);
  });
  channel[method] = function (/** @type {any} */ message, /** @type {unknown[]} */ ...more) {
    const isLast = message?.type === "testfileFinished" || (message?.__tinypool_worker_message__ && "taskId" in message);
    const taken = isLast && watcher.take();
    if (taken) send.call(channel, { checkride: { modules: unentered(taken), texts: taken.texts } });
    return send.call(channel, message, ...more);
  };
}

/**
 * By the digest of a module's code, for each time that it was evaluated, the start and end of each
 * function that was not entered. `null` if all of its text counts.
 * @param {import("../js_functions/watcher.cjs").Taken} taken
 */
function unentered({ evaluations }) {
  /** @type {Record<string, number[][][] | null>} */
  const modules = {};
  for (const [file, all] of Object.entries(sources)) {
    for (const source of new Set(all)) {
      const [start, reports] = [source.indexOf(OPENING) + OPENING.length, evaluations(file)];
      const { ofCode } = bare(source.slice(start, -CLOSING.length));
      const earlier = modules[ofCode];
      const isKnown = reports?.every((it) => it.length === source.length) && all.every((it) => it === source) && earlier !== null;
      modules[ofCode] = isKnown && reports ? [...(earlier ?? []), ...reports.map((it) => unenteredFrom(it, start))] : null;
    }
  }
  return modules;
}
