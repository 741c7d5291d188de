// Loaded into each of vitest's workers. As its file ends, it tells vitest's process which functions
// of each module were never entered, and the text of each function that someone asked for.
"use strict";

const { Session } = require("node:inspector");
const { pathToFileURL } = require("node:url");
const vm = require("node:vm");
const { isMainThread } = require("node:worker_threads");
const { bare } = require("./code.cjs");

/** What vitest puts around a module's code. */
const [OPENING, CLOSING] = [")=>{{", "\n}}"];

/** @type {Map<string, Set<string>>} What was evaluated under each file name. */
const sources = new Map();
/** @type {Set<string>} The files whose lines were in a formatted stack. */
const inStacks = new Set();
/** @type {Set<string>} */
const texts = new Set();
/** Whether a function may have been entered or looked at unseen. */
let isBlind = false;

// The tests do not see this helper, nor do the processes that they start.
process.execArgv = process.execArgv.filter((arg) => !arg.endsWith(__filename));
if (isMainThread && process.send && !process.env.NODE_V8_COVERAGE) watch(process.send);

/** @param {Function} send */
function watch(send) {
  const session = new Session();
  const post = session.post.bind(session);
  session.connect();
  post("Profiler.enable");
  post("Profiler.startPreciseCoverage", { callCount: false, detailed: false });

  // Anyone who takes the coverage resets it.
  spy(Session.prototype, "post", (_, [method]) => void (isBlind ||= String(method).startsWith("Profiler.")));
  spy(require("node:util"), "getCallSites", () => void (isBlind = true));
  spy(Function.prototype, "toString", (text) => void texts.add(text));
  spy(vm, "runInThisContext", (_, [source, options]) => {
    if (options?.filename) sources.set(options.filename, (sources.get(options.filename) ?? new Set()).add(source));
  });
  const seesStacks = watchStacks();
  process.send = function (/** @type {any} */ message, /** @type {unknown[]} */ ...more) {
    if (message?.type === "testfileFinished" || (message?.__tinypool_worker_message__ && "taskId" in message)) {
      post("Profiler.takePreciseCoverage", (error, taken) => {
        if (error || isBlind || !seesStacks()) return;
        send.call(process, { checkride: { modules: unentered(taken.result), texts: [...texts] } });
      });
    }
    return send.call(process, message, ...more);
  };
}

/**
 * @param {any} owner
 * @param {string} name
 * @param {(result: any, args: any[]) => void} note
 */
function spy(owner, name, note) {
  if (!owner[name]) return;
  const apply = Reflect.apply;
  owner[name] = new Proxy(owner[name], {
    apply(target, self, args) {
      const result = apply(target, self, args);
      note(result, args);
      return result;
    },
  });
}

/** Notes the files of each stack that is formatted. Gives a way to ask whether it still does. */
function watchStacks() {
  /** @type {any} */
  let prepare = Error.prepareStackTrace;
  let [isProbing, wasAsked] = [false, false];
  const get = () => {
    if (isProbing) return (wasAsked = true) && (() => "");
    // V8 formats no stack through this hook while it is formatting one, which tells its reads from others'.
    [isProbing, wasAsked] = [true, false];
    void new Error().stack;
    isProbing = false;
    if (wasAsked) return prepare;
    if (typeof prepare !== "function") {
      isBlind ||= sources.size > 0;
      return prepare;
    }
    return (/** @type {Error} */ error, /** @type {NodeJS.CallSite[]} */ frames) => {
      for (const frame of frames) inStacks.add(frame.getFileName() ?? "");
      return prepare.call(Error, error, frames);
    };
  };
  Object.defineProperty(Error, "prepareStackTrace", { configurable: true, get, set: (it) => (prepare = it) });
  return () => Object.getOwnPropertyDescriptor(Error, "prepareStackTrace")?.get === get;
}

/**
 * By the digest of a module's code, for each time that it was evaluated, the start and end of each
 * function that was not entered. `null` if all of its text counts.
 * @param {import("node:inspector").Profiler.ScriptCoverage[]} scripts
 */
function unentered(scripts) {
  const byUrl = new Map([...sources.keys()].flatMap((file) => [file, pathToFileURL(file).href].map((url) => [url, file])));
  /** @type {Record<string, number[][][] | null>} */
  const modules = {};
  for (const { url, functions } of scripts) {
    const file = byUrl.get(url) ?? "";
    const ranges = functions.map((it) => ({ ...it.ranges[0], name: it.functionName }));
    for (const source of sources.get(file) ?? []) {
      const start = source.indexOf(OPENING) + OPENING.length;
      const digest = bare(source.slice(start, -CLOSING.length)).ofCode;
      const isWhole = ranges[0].endOffset === source.length && ranges[0].count > 0;
      const isKnown = isWhole && sources.get(file)?.size === 1 && !inStacks.has(file);
      // A class's initializers are reported as one function, whose range can span its methods.
      const isUnentered = (/** @type {(typeof ranges)[0]} */ it) => it.count === 0 && !it.name.startsWith("<");
      const offsets = ranges.filter(isUnentered).map((it) => [it.startOffset - start, it.endOffset - start]);
      const earlier = modules[digest];
      modules[digest] = isKnown && earlier !== null ? [...(earlier ?? []), offsets] : null;
    }
  }
  return modules;
}
