// Lets a test file rest only on the functions that it enters. Jest's reads of the repo's modules are
// left out of the file's trace, and its record names those modules instead.
"use strict";

const { readFileSync } = require("node:fs");
const { createRequire } = require("node:module");
const { runsAlike } = require("../js_functions/changes.cjs");
const { Watcher, unenteredFrom } = require("../js_functions/watcher.cjs");
const units = require("../units.cjs");

/** What jest 29 puts after a module's code. Later ones put nothing around it. */
const CLOSING = "\n}});";

/**
 * @typedef {{ token: string, options: object, unentered: number[][][] }} Use How a test file used a module.
 * @typedef {{ modules: [string, string, Use?][], texts: string[] }} Loaded Each module has the digest of its source.
 * @typedef {(file: string, options: object, source: string) => Promise<string>} Transform
 */

/** Whether a transformer has asked for another file's text, as one that checks types does. It may remember any. */
let looksAround = false;
/** @type {Map<string, string | undefined>} */
const tokens = new Map();

/** The modules of the test file whose turn it is. */
exports.Modules = class {
  /** @type {Map<string, { digest: string, code?: string, options?: object, isWhole?: boolean }>} */
  #all = new Map();
  /** @type {string | undefined} */
  #transforming;
  #watcher;

  /**
   * @param {any} sandbox The tests' global object.
   * @param {Map<string, string>} texts Where jest looks before it reads a file.
   */
  constructor(sandbox, texts) {
    this.#watcher = new Watcher(sandbox);
    const get = texts.get.bind(texts);
    texts.get = (file) => {
      if (this.#transforming) looksAround ||= file !== this.#transforming;
      else if (!texts.has(file) && units.isTheRepos(file)) texts.set(file, this.#read(file));
      return get(file);
    };
  }

  /** @param {string} file */
  #read(file) {
    units.mark("vouch");
    try {
      const source = readFileSync(file, "utf8");
      const [digest, earlier] = [units.digest(source), this.#all.get(file)];
      // One that changes between two reads matches no later text.
      if (earlier?.digest !== digest) this.#all.set(file, earlier ? { digest: "", isWhole: true } : { digest });
      return source;
    } finally {
      units.mark("resume");
    }
  }

  /**
   * @template {{ code: string }} T
   * @param {any[]} args
   * @param {() => T} transform
   */
  transform([file, options], transform) {
    this.#transforming = file;
    try {
      const [result, module] = [transform(), this.#all.get(file)];
      if (units.isTheRepos(file)) this.#watcher.noteCode(result.code);
      if (module) {
        module.isWhole ||= module.code !== undefined && module.code !== result.code;
        Object.assign(module, { code: result.code, options });
      }
      return result;
    } finally {
      this.#transforming = undefined;
    }
  }

  /** @returns {Loaded} */
  close() {
    const taken = looksAround ? undefined : this.#watcher.take();
    this.#watcher.close();
    /** @type {Loaded["modules"]} */
    const modules = [];
    for (const [file, { digest, code, options, isWhole }] of this.#all) {
      const evaluations = isWhole ? undefined : taken?.evaluations(file);
      if (!evaluations || !code || !options) {
        modules.push([file, digest]);
        continue;
      }
      if (!tokens.has(code)) tokens.set(code, units.keep(code));
      const token = tokens.get(code);
      const unentered = evaluations.map((it) => unenteredFrom(it, Math.max(0, it.length - code.length - CLOSING.length)));
      modules.push(token ? [file, digest, { token, options, unentered }] : [file, digest]);
    }
    return { modules, texts: taken?.texts ?? [] };
  }
};

/** @type {Map<string, { source: string, digest: string }>} */
const sources = new Map();

/**
 * Whether each of a record's modules is as it was, or differs only in functions that were not entered.
 * @param {Loaded} loaded
 * @param {Transform} transform
 * @param {string} transformer The path of jest's, which comes with Babel's parser.
 */
exports.areAlike = async ({ modules, texts }, transform, transformer) => {
  const parse = (/** @type {string} */ code) => {
    const parser = createRequire(createRequire(transformer).resolve("@babel/core"))("@babel/parser");
    return parser.parse(code, { allowReturnOutsideFunction: true, attachComment: false, plugins: ["estree"] }).program;
  };
  try {
    for (const [file, before, use] of modules) {
      const source = sources.get(file)?.source ?? readFileSync(file, "utf8");
      if (!sources.has(file)) sources.set(file, { source, digest: units.digest(source) });
      if (sources.get(file)?.digest === before) continue;
      if (!use) return false;
      const code = await transform(file, use.options, source);
      if (!runsAlike({ code, ofCode: units.digest(code), file }, use, texts, parse)) return false;
    }
    return true;
  } catch {
    // The file's own run says what is wrong.
    return false;
  }
};
