// How Node reads and compiles the modules of a test file that goes by function.
"use strict";

const { readFileSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");
const { fileURLToPath } = require("node:url");
const { isMainThread } = require("node:worker_threads");
const { Modules, areAlike } = require("../js_functions/modules.cjs");
const units = require("../units.cjs");

/** @type {any} */
const Module = require("node:module");
/** What Node puts between a module's code and its URL, once it has blanked out the types. */
const NAMING = "\n\n//# sourceURL=";

/** @param {number | undefined} pid */
const placeOf = (pid) => join(__dirname, `${pid}.json`);

// A test file's process has this as an argument, which the tests do not see.
if (process.execArgv.includes(`--require=${__filename}`)) {
  process.execArgv = process.execArgv.filter((arg) => !arg.endsWith(__filename));
  // What a thread reads stays in the trace, and so counts whole.
  if (isMainThread) watch();
}

function watch() {
  const [modules, found] = [new Modules(), new Set()];
  /** @type {Map<string, { length: number, format: string }>} Each module's script. */
  const scripts = new Map();
  /** An import finds a CommonJS module's exports by their text, in any function and in what it requires. */
  let hasLexed = false;
  // Another loader may make anything of a module's text.
  const loaders = () => [Module.prototype._compile, ...Object.values(Module._extensions)];
  const before = loaders();
  const testLoaders = () => loaders().some((it, at) => it !== before[at]) && modules.watcher.giveUp();
  /** @param {string} url */
  const fileOf = (url) => (url.startsWith("file:") && units.isTheRepos(fileURLToPath(url)) ? fileURLToPath(url) : undefined);
  Module.registerHooks({
    resolve(/** @type {string} */ specifier, /** @type {unknown} */ context, /** @type {Function} */ next) {
      // It stats the module, which would count as a read.
      const resolved = units.marking("share", () => next(specifier, context));
      found.add(fileOf(resolved.url));
      return resolved;
    },
    load(/** @type {string} */ url, /** @type {any} */ context, /** @type {Function} */ next) {
      const file = fileOf(url);
      if (!file) return next(url, context);
      const [source, loaded] = [modules.read(file), units.marking("vouch", () => next(url, context))];
      const format = loaded.format ?? "";
      testLoaders();
      hasLexed ||= format.startsWith("commonjs") && ![...(context.conditions ?? [])].includes("require");
      // The runner reports each test's line.
      const isWhole = file === process.argv[1] || !/^($|module|commonjs)/.test(format) || /[?#]/.test(url);
      modules.noteCode(file, source, format, isWhole);
      scripts.set(file, { length: source.length + (format.endsWith("typescript") ? NAMING.length + url.length : 0), format });
      return loaded;
    },
  });
  for (const name of ["register", "registerHooks"]) modules.watcher.spy(Module, name, () => modules.watcher.giveUp());
  const [emit, { stringify }] = /** @type {any[]} */ ([process.emit, JSON]);
  /** @type {any} It comes after the tests' own listeners. */
  const ours = (/** @type {unknown[]} */ ...args) => {
    const result = emit.apply(process, args);
    if (args[0] !== "exit") return result;
    testLoaders();
    // Whoever has wrapped this may run more code.
    if (process.emit !== ours) modules.watcher.giveUp();
    const loaded = modules.close((length, file) => {
      const script = scripts.get(file);
      return length === script?.length && (!hasLexed || script.format.startsWith("module")) ? 0 : undefined;
    });
    writeFileSync(placeOf(process.pid), stringify({ loaded, found: [...found].filter(Boolean) }));
    return result;
  };
  process.emit = ours;
}

/**
 * What a test file's process has loaded. `undefined` if it ended without saying.
 * @param {number | undefined} pid
 * @returns {{ loaded: import("../js_functions/modules.cjs").Loaded, found: string[] } | undefined}
 */
exports.loadedBy = (pid) => {
  try {
    return JSON.parse(readFileSync(placeOf(pid), "utf8"));
  } catch {
    return undefined;
  }
};

/** @param {import("../js_functions/modules.cjs").Loaded} loaded */
exports.loadsAlike = (loaded) => {
  // Node warns of `process.binding`, and of stripping types.
  const { emitWarning } = process;
  process.emitWarning = () => {};
  const asRun = (/** @type {string} */ source, /** @type {string} */ format) =>
    format.endsWith("typescript") ? Module.stripTypeScriptTypes(source) : source;
  const isAlike = areAlike(loaded, (_file, _format, source) => source, parse, asRun);
  process.emitWarning = emitWarning;
  return isAlike;
};

/** @type {any} Node's own copy. */
let acorn;

/**
 * As a script if it can be one, so that an edit shows which makes Node take it for the other kind.
 * @param {string} code
 * @param {string} format
 */
function parse(code, format) {
  if (!acorn) {
    const text = /** @type {any} */ (process).binding("natives")["internal/deps/acorn/acorn/dist/acorn"];
    new Function("exports", "module", text)((acorn = {}), {});
  }
  const as = (/** @type {string} */ sourceType) =>
    acorn.parse(code, { ecmaVersion: "latest", sourceType, allowReturnOutsideFunction: sourceType === "script" });
  const module = format.startsWith("module") ? as("module") : undefined;
  try {
    return as("script");
  } catch {
    return module ?? as("module");
  }
}
