// Loaded into jest and its workers, to replay the test files that a change cannot reach.
//
// One process runs many files, so it tells the tracer whose turn it is. What jest loads, resolves
// or transforms only once in a process is charged to the set-up, on which every file rests.
"use strict";

const { existsSync, readFileSync, writeFileSync } = require("node:fs");
const Module = require("node:module");
const { join } = require("node:path");
const { isMainThread } = require("node:worker_threads");
const { areAlike, blobsOf } = require("../js_functions/modules.cjs");
const units = require("../units.cjs");
const { JestModules, parse } = require("./modules.cjs");
const { remembered } = require("./transforms.cjs");

const PRELOAD = `--require=${__filename}`;
/** Jest's own, which keep nothing from one file to the next. */
const ENVIRONMENTS = new Set(["NodeEnvironment", "JSDOMEnvironment"]);

/** Who this process works for, and the file whose turn it is. */
let [party, turn] = ["set-up", { id: 0, isIsolated: false }];
/** @type {InstanceType<typeof JestModules> | undefined} Those of that file, if it goes by function. */
let modules;
/** @type {{ path: string, create: (config: unknown) => Promise<any> }} */
let transformPackage;
/** @type {WeakSet<object>} */
const patched = new WeakSet();
/** @type {Set<string>} */
const told = new Set();

if (process.execArgv.includes(PRELOAD)) {
  process.execArgv = process.execArgv.filter((arg) => arg !== PRELOAD);
  const emit = /** @type {any} */ (process.emit);
  // A listener of ours would keep the worker from ending.
  process.emit = /** @type {any} */ (
    (/** @type {any[]} */ ...args) => {
      const call = args[0] === "message" && args[1]?.[2] === "worker" && args[1][3][0];
      if (call) begin(call.config, call.path);
      return emit.apply(process, args);
    }
  );
}

/** @type {any} */
const loader = Module;
const load = loader._load;
loader._load = function (/** @type {string} */ request, /** @type {unknown[]} */ ...more) {
  if (!isMainThread) return load.call(this, request, ...more);
  // A package manager has this helper too, and passes it on. The tests do not see it.
  if (request === "@jest/core") units.forgetOption(__filename);
  const exports = turn.id ? shared(() => load.call(this, request, ...more)) : load.call(this, request, ...more);
  if (request === "jest-runtime") return { ...exports, __esModule: true, default: runtime(exports.default) };
  if (request === "@jest/transform") {
    transformPackage ??= { path: loader._resolveFilename(request, ...more), create: transformers(exports) };
    return { ...exports, createScriptTransformer: transformers(exports) };
  }
  if (/[/\\]jest-runner[/\\]build[/\\]index\.js$/.test(request)) once(exports.default.prototype, splitRuns);
  return exports;
};

/**
 * @param {any} config
 * @param {string} path
 */
function idOf(config, path) {
  // No process has such an id.
  return 2 ** 31 + (Buffer.from(units.digest(nameOf(config, path)), "base64").readUInt32LE() >>> 1);
}

/**
 * @param {any} config
 * @param {string} path
 */
function nameOf(config, path) {
  return JSON.stringify([config.id, path]);
}

/**
 * @param {any} config
 * @param {string} path
 */
function begin(config, path) {
  turn = { id: idOf(config, path), isIsolated: true };
  units.mark((party = `worker/${turn.id}`));
}

/**
 * @template T
 * @param {() => T} work
 */
function shared(work) {
  return units.marking("share", work);
}

let detours = 0;

/**
 * Has the whole process work for `other` until `work` is done.
 * @param {string} other
 * @param {() => Promise<unknown>} work
 */
async function workingFor(other, work) {
  if (detours++ === 0) units.mark(other);
  try {
    return await work();
  } finally {
    if (--detours === 0) units.mark(party);
  }
}

/**
 * @param {any} owner
 * @param {(owner: any) => void} patch
 */
function once(owner, patch) {
  if (!patched.has(owner)) patch(owner);
  patched.add(owner);
}

/**
 * @param {any} owner
 * @param {string} name
 * @param {(call: () => any, args: any[], self: any) => unknown} instead
 */
function around(owner, name, instead) {
  const method = owner[name];
  owner[name] = function (/** @type {unknown[]} */ ...args) {
    return instead(() => method.apply(this, args), args, this);
  };
}

/**
 * @param {"found" | "source"} kind
 * @param {unknown} file
 */
function tell(kind, file) {
  if (units.isTheRepos(file) && !told.has(kind + file) && told.add(kind + file)) units.report({ [kind]: file });
}

/** @param {() => unknown} call */
function unisolated(call) {
  turn.isIsolated = false;
  return call();
}

/** @param {any} exports */
function transformers(exports) {
  return async (/** @type {unknown[]} */ ...args) => {
    /** @type {any} */
    const transformer = await workingFor("set-up", () => exports.createScriptTransformer(...args));
    once(Object.getPrototypeOf(transformer), (prototype) => {
      around(prototype, "requireAndTranspileModule", (call) => workingFor("set-up", call));
      around(prototype, "transformAsync", unisolated);
      // Each file that loads a module reads it for itself.
      for (const name of ["transform", "transformJson"]) {
        around(prototype, name, (call, args, self) => {
          if (!turn.id && !isComparing) return call();
          tell("source", args[0]);
          if (name !== "transform") return shared(call);
          const transform = () => shared(() => remembered(self, args, call));
          return modules ? modules.transform(args, transform) : transform();
        });
      }
    });
    return transformer;
  };
}

/** @param {any} Runtime */
function runtime(Runtime) {
  once(Runtime, () => {
    // The crawl decides only which tests and mocks there are, which a record names.
    around(Runtime, "createHasteMap", async (call) => {
      const map = await call();
      around(map, "build", (build) => workingFor("runner", build));
      return map;
    });
    around(Runtime.prototype, "teardown", (call) => {
      const loaded = modules?.close() ?? { modules: [], texts: [] };
      if (turn.isIsolated) writeFileSync(join(__dirname, `${turn.id}`), JSON.stringify(loaded));
      // A second teardown must not replace that with an empty list.
      [modules, turn.isIsolated] = [undefined, false];
      return call();
    });
  });
  return new Proxy(Runtime, {
    construct(target, args, self) {
      const [, environment, resolver, transformer, texts, { collectCoverage }] = args;
      turn.isIsolated &&= ENVIRONMENTS.has(environment.constructor.name) && patched.has(Object.getPrototypeOf(transformer));
      // A recorded coverage report holds each function's place.
      const followsFunctions = units.isAskedFor && turn.isIsolated && JestModules.areOfUse && !collectCoverage && !process.env.NODE_V8_COVERAGE;
      modules?.close();
      modules = followsFunctions ? new JestModules(environment.global, texts) : undefined;
      once(resolver.constructor, (Resolver) => {
        around(Resolver, "findNodeModuleAsync", unisolated);
        around(Resolver, "findNodeModule", (call) => {
          const file = shared(call);
          tell("found", file);
          return file;
        });
      });
      return Reflect.construct(target, args, self);
    },
  });
}

/** @type {WeakMap<object, string>} */
const givens = new WeakMap();

/**
 * A digest of what a file is told of the repo without reading it: its mocks and its packages.
 * @param {any} context
 */
function givenBy(context) {
  if (!givens.has(context)) {
    const { map, mocks, duplicates } = context.moduleMap.toJSON();
    const named = [map, mocks, duplicates].map((all) => [...all].map((it) => JSON.stringify(it)).sort());
    const manifests = context.hasteFS.matchFiles(/[/\\]package\.json$/).sort();
    const texts = manifests.map((/** @type {string} */ file) => [file, existsSync(file) && readFileSync(file, "utf8")]);
    givens.set(context, units.digest(JSON.stringify([named, texts])));
  }
  return givens.get(context);
}

/** @param {any} prototype That of jest's runner. */
function splitRuns(prototype) {
  /** @type {Map<string, (event: unknown[]) => Promise<void>>} */
  const listeners = new Map();
  /** @type {{ name: string, worker: number, token: string, blobs: string[] }[]} */
  const recorded = [];
  let [total, isSplit] = [0, false];
  const on = prototype.on;
  prototype.on = function (/** @type {string} */ event, /** @type {any} */ listener) {
    listeners.set(event, listener);
    return on.call(this, event, (/** @type {any[]} */ args) => {
      // Before the reporters can change it.
      if (event === "test-file-success" && isSplit) recorded.push(...record(args[0], args[1]));
      if (/^test-file-(success|failure)$/.test(event) && isSplit) units.report({ ended: null });
      return listener(args);
    });
  };
  around(prototype, "runTests", async (call, args, runner) => {
    const { workerThreads, collectCoverage, coverageProvider } = runner._globalConfig;
    isSplit = !workerThreads && !(collectCoverage && coverageProvider === "v8");
    if (!isSplit) return units.report({ whole: workerThreads ? "its workers are threads" : "V8 measures its coverage" }), call();
    units.report({ total: (total += args[0].length) });
    // The reporters work for no file.
    units.mark((party = "runner"));
    args[0] = await replay(args[0], listeners);
    if (args[0].length === 0) return undefined;
    if (args[2].serial) on.call(runner, "test-file-start", (/** @type {any[]} */ [test]) => begin(test.context.config, test.path));
    await call();
    turn = { id: 0, isIsolated: false };
    return units.mark((party = "runner"));
  });
  units.onSpawn((_, options, spawn) => {
    const isAWorker = isSplit && options.args.some((/** @type {string} */ it) => it.endsWith("processChild.js"));
    if (!isAWorker) return spawn(options);
    // All that it loads before its first file is the set-up's.
    return shared(() => spawn({ ...options, args: [options.args[0], PRELOAD, ...options.args.slice(1)] }));
  });
  // Jest sets its own code later. One that is set by now is for a file that went on after its end.
  process.prependListener("exit", (code) => {
    if (!code) recorded.forEach((ran) => units.report({ ran }));
  });
}

/** @type {WeakMap<object, any>} */
const ownTransformers = new WeakMap();
let isComparing = false;

/**
 * @param {import("../js_functions/modules.cjs").Loaded} loaded
 * @param {any} config
 */
async function loadsAlike(loaded, config) {
  if (loaded.modules.length === 0) return true;
  if (!ownTransformers.has(config)) ownTransformers.set(config, await transformPackage.create(config));
  isComparing = true;
  const transform = (/** @type {unknown[]} */ ...args) => ownTransformers.get(config).transform(...args).code;
  const isAlike = areAlike(loaded, transform, (code) => shared(() => parse(transformPackage.path, code)));
  isComparing = false;
  return isAlike;
}

/**
 * Gives the tests that must run.
 * @param {any[]} tests
 * @param {Map<string, (event: unknown[]) => Promise<void>>} listeners
 */
async function replay(tests, listeners) {
  const rest = [];
  for (const test of tests) {
    const name = nameOf(test.context.config, test.path);
    const recorded = units.recall(name);
    if (givenBy(test.context) !== recorded?.given || !(await loadsAlike(recorded.loaded, test.context.config))) {
      rest.push(test);
      continue;
    }
    units.report({ replayed: name });
    await listeners.get("test-file-start")?.([test]);
    await listeners.get("test-file-success")?.([test, JSON.parse(recorded.result)]);
  }
  return rest;
}

/**
 * @param {any} test
 * @param {any} result
 */
function record({ context, path }, result) {
  const worker = idOf(context.config, path);
  const { numFailingTests, testExecError, failureMessage, snapshot } = result;
  if (numFailingTests || testExecError || failureMessage || snapshot.added || snapshot.updated) return [];
  try {
    if (!existsSync(join(__dirname, `${worker}`))) {
      units.report({ always: "jest runs it as an ES module, or in an environment of your own" });
      return [];
    }
    const loaded = JSON.parse(readFileSync(join(__dirname, `${worker}`), "utf8"));
    const token = units.keep({ given: givenBy(context), loaded, result: JSON.stringify(result) });
    return token ? [{ name: nameOf(context.config, path), worker, token, blobs: blobsOf(loaded) }] : [];
  } catch {
    // A retried test's error can hold a cycle.
    return [];
  }
}
