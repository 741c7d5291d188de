// Loaded into each of vitest's workers. As its file ends, it tells vitest's process which functions
// of each module were never entered, and the text of each function that someone asked for.
"use strict";

const { Session } = require("node:inspector");
const { fileURLToPath } = require("node:url");
const vm = require("node:vm");
const { isMainThread } = require("node:worker_threads");
const { bare } = require("./code.cjs");

/** What vitest puts around a module's code. */
const [OPENING, CLOSING] = [")=>{{", "\n}}"];
/** Code with one of these can run or look at a function unseen, or tell what a closure holds. */
const BLINDING =
  /WeakRef|FinalizationRegistry|prepareStackTrace|getCallSites|use asm|["'](node:)?vm["']|scope:\s*["']worker/;

// A test may replace any of these.
const { Error, Object } = globalThis;
const { apply } = Reflect;

/** @type {Record<string, string[]>} What was evaluated under each file name. */
const sources = Object.create(null);
/** @type {Record<string, true>} The files whose lines were in a formatted stack. */
const inStacks = Object.create(null);
/** @type {Record<string, true>} */
const texts = Object.create(null);
/** @type {(() => void)[]} */
const undoings = [];
let isBlind = false;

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
  const send = channel[method];
  const session = new Session();
  const post = session.post.bind(session);
  session.connect();
  post("Profiler.enable");
  post("Profiler.startPreciseCoverage", { callCount: false, detailed: false });

  // Anyone who takes the coverage resets it.
  spy(Session.prototype, "post", (_, [method]) => void (isBlind ||= String(method).startsWith("Profiler.")));
  spy(Function.prototype, "toString", (text) => void (texts[text] = true));
  spy(vm, "runInThisContext", (_, [source, options]) => {
    if (BLINDING.test(source)) giveUp();
    if (options?.filename) (sources[options.filename] ??= []).push(source);
  });
  const seesStacks = watchStacks();
  channel[method] = function (/** @type {any} */ message, /** @type {unknown[]} */ ...more) {
    const isLast = message?.type === "testfileFinished" || (message?.__tinypool_worker_message__ && "taskId" in message);
    if (isLast && !isBlind && seesStacks()) {
      post("Profiler.takePreciseCoverage", (error, taken) => {
        if (!error) send.call(channel, { checkride: { modules: unentered(taken.result), texts: Object.keys(texts) } });
      });
    }
    return send.call(channel, message, ...more);
  };
}

/** Each module then counts whole, and the tests find all as it is without us. */
function giveUp() {
  isBlind = true;
  undoings.splice(0).forEach((undo) => undo());
}

/**
 * @param {any} owner
 * @param {string} name
 * @param {(result: any, args: any[]) => void} note
 */
function spy(owner, name, note) {
  const original = owner[name];
  const proxy = new Proxy(original, {
    apply(target, self, args) {
      const result = apply(target, self, args);
      note(result, args);
      return result;
    },
  });
  owner[name] = proxy;
  undoings.push(() => owner[name] === proxy && (owner[name] = original));
}

/** Notes the files of each stack that is formatted. Gives a way to ask whether it still does. */
function watchStacks() {
  /** @type {any} */
  let prepare = Error.prepareStackTrace;
  let [isProbing, wasAsked] = [false, false];
  const get = () => {
    wasAsked = isProbing;
    if (isProbing) return () => "";
    // V8 formats no stack through this hook while it is formatting one, which tells its reads from others'.
    isProbing = true;
    const isFormatted = new Error().stack !== undefined;
    isProbing = false;
    if (wasAsked || !isFormatted) return prepare;
    if (typeof prepare !== "function") {
      isBlind ||= Object.keys(sources).length > 0;
      return prepare;
    }
    return (/** @type {Error} */ error, /** @type {NodeJS.CallSite[]} */ frames) => {
      for (const frame of frames) inStacks[frame.getFileName() ?? ""] = true;
      return prepare.call(Error, error, frames);
    };
  };
  const define = (/** @type {PropertyDescriptor} */ it) => Object.defineProperty(Error, "prepareStackTrace", it);
  const isOurs = () => Object.getOwnPropertyDescriptor(Error, "prepareStackTrace")?.get === get;
  define({ configurable: true, get, set: (it) => (prepare = it) });
  undoings.push(() => isOurs() && define({ value: prepare, writable: true }));
  return isOurs;
}

/**
 * By the digest of a module's code, for each time that it was evaluated, the start and end of each
 * function that was not entered. `null` if all of its text counts.
 * @param {import("node:inspector").Profiler.ScriptCoverage[]} scripts
 */
function unentered(scripts) {
  /** @type {Record<string, { startOffset: number, endOffset: number, count: number, name: string }[][]>} */
  const byFile = Object.create(null);
  for (const { url, functions } of scripts) {
    const file = url.startsWith("file:///") ? fileURLToPath(url.replace(/\?/g, "%3F")) : url;
    if (file in sources) (byFile[file] ??= []).push(functions.map((it) => ({ ...it.ranges[0], name: it.functionName })));
  }
  /** @type {Record<string, number[][][] | null>} */
  const modules = {};
  for (const [file, all] of Object.entries(sources)) {
    for (const source of new Set(all)) {
      const [start, reports] = [source.indexOf(OPENING) + OPENING.length, byFile[file] ?? []];
      const isReported = reports.length > 0 && reports.every(([top]) => top.endOffset === source.length && top.count > 0);
      // A class's initializers are reported as one function, whose range can span its methods.
      const offsets = reports.map((ranges) =>
        ranges.filter((it) => it.count === 0 && !it.name.startsWith("<")).map((it) => [it.startOffset - start, it.endOffset - start]),
      );
      const { ofCode } = bare(source.slice(start, -CLOSING.length));
      const earlier = modules[ofCode];
      const isKnown = isReported && all.every((it) => it === source) && !inStacks[file] && earlier !== null;
      modules[ofCode] = isKnown ? [...(earlier ?? []), ...offsets] : null;
    }
  }
  return modules;
}
