// Loaded into ESLint, to replay the messages of each file whose text is as it was.
//
// Plugins remember what they read, so all of that is the set-up's, and every file rests on it. Only
// ESLint's own search for files, and its reading of each, are left out.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const { isMainThread } = require("node:worker_threads");
const units = require("../units.cjs");
const { hasSeveralReacts, noteReact, obstacleIn } = require("./rules.cjs");

const IN_ESLINT = /[/\\]eslint[/\\]lib[/\\]eslint[/\\]/;
/** The package that walks directories for it. */
const IN_ITS_WALK = /[/\\]@humanfs[/\\]node[/\\]/;

/** @type {any} */
const loader = Module;
const load = loader._load;

// A package manager has this helper too, and passes it on.
if (isMainThread && /[/\\]eslint(\.js)?$/.test(process.argv[1] ?? "")) {
  units.forgetOption(__filename);
  loader._load = function (/** @type {string} */ request, /** @type {any} */ parent, /** @type {unknown[]} */ ...more) {
    const exports = load.call(this, request, parent, ...more);
    if (request === "../linter" && IN_ESLINT.test(parent?.filename)) {
      loader._load = load;
      split(exports.Linter.prototype);
    }
    return exports;
  };
}

/**
 * Leaves out of the set-up what `caller` reads with this function. A mark holds for one thread, so
 * the read is made on this one.
 * @param {"readFile" | "readdir"} name
 * @param {RegExp} caller
 */
function vouchFor(name, caller) {
  const [promises, sync] = /** @type {any[]} */ ([fs.promises, fs[`${name}Sync`]]);
  const read = promises[name];
  promises[name] = async function (/** @type {unknown[]} */ ...args) {
    if (!caller.test(new Error().stack?.split("\n")[2] ?? "")) return read.apply(this, args);
    return units.marking("vouch", () => sync(...args));
  };
}

/** @param {any} prototype That of ESLint's linter. */
function split(prototype) {
  const { verifyAndFix, getSuppressedMessages } = prototype;
  /** @type {object[]} */
  const lines = [];
  /** @type {WeakMap<object, unknown[] | undefined>} */
  const suppressedBy = new WeakMap();
  let [total, isLinting] = [0, false];
  vouchFor("readFile", IN_ESLINT);
  vouchFor("readdir", IN_ITS_WALK);

  prototype.getSuppressedMessages = function () {
    return suppressedBy.get(this) ?? getSuppressedMessages.call(this);
  };
  prototype.verifyAndFix = function (/** @type {string} */ text, /** @type {any} */ configs, /** @type {any} */ options) {
    suppressedBy.delete(this);
    const lint = () => verifyAndFix.call(this, text, configs, options);
    // A rule may have a linter of its own, and an `.eslintrc` gives another kind of config.
    if (isLinting || options?.fix || !configs?.getConfig) return lint();
    total += 1;
    noteReact(configs.getConfig(options.filename), options.filename);
    const name = `${units.digest(text)} ${options.filename}`;
    const record = units.recall(name);
    // To resolve an import, a rule only asks whether the file is there.
    lines.push({ found: options.filename });
    if (record) {
      lines.push({ replayed: name });
      suppressedBy.set(this, record.suppressed);
      return { fixed: false, messages: record.messages, output: text };
    }
    isLinting = true;
    try {
      const [result, used] = withConfigs(configs, lint);
      const always = obstacleIn(used, text);
      const token = !always && units.keep({ messages: result.messages, suppressed: this.getSuppressedMessages() });
      if (always) lines.push({ always });
      // No process has such an id.
      if (token) lines.push({ ran: { name, worker: 2 ** 31 + total, token } });
      return result;
    } finally {
      isLinting = false;
    }
  };
  process.on("exit", () => {
    const always = hasSeveralReacts() && "a plugin detects one version of React for packages that have several";
    if (total > 0) units.report([...lines.filter((it) => !(always && "ran" in it)), ...(always ? [{ always }] : []), { total }]);
  });
}

/**
 * Gives what `lint` does, with the configs that it used: the file's, and each of its code blocks'.
 * @param {any} configs
 * @param {() => any} lint
 * @returns {[any, any[]]}
 */
function withConfigs(configs, lint) {
  // The array itself is frozen.
  const prototype = Object.getPrototypeOf(configs);
  const [getConfig, used] = [prototype.getConfig, /** @type {any[]} */ ([])];
  prototype.getConfig = function (/** @type {string} */ file) {
    const config = getConfig.call(this, file);
    if (config) used.push(config);
    return config;
  };
  try {
    return [lint(), used];
  } finally {
    prototype.getConfig = getConfig;
  }
}
