// Lets a test file rest only on the functions that it enters. The runner's reads of the repo's modules
// are left out of the file's trace, and its record names those modules instead.
"use strict";

const { readFileSync } = require("node:fs");
const units = require("../units.cjs");
const { runsAlike } = require("./changes.cjs");
const { Watcher, unenteredFrom } = require("./watcher.cjs");

/**
 * @typedef {{ token: string, options: any, unentered: number[][][] }} Use How a test file used a module.
 * @typedef {{ modules: [string, string, Use?][], texts: string[] }} Loaded Each module has the digest of its source.
 */

/** @type {Map<string, string | undefined>} */
const tokens = new Map();
/** @type {Map<string, { source: string, digest: string }>} */
const sources = new Map();

/** The modules of one test file. */
exports.Modules = class {
  /** @type {Map<string, { digest: string, code?: string, options?: unknown, isWhole?: boolean }>} */
  #all = new Map();

  /** @param {unknown} [sandbox] See `Watcher`. */
  constructor(sandbox) {
    this.watcher = new Watcher(sandbox);
  }

  /**
   * Reads a module in the runner's place.
   * @param {string} file
   */
  read(file) {
    const source = units.marking("vouch", () => readFileSync(file, "utf8"));
    const [digest, earlier] = [units.digest(source), this.#all.get(file)];
    // One that changes between two reads matches no later text.
    if (earlier?.digest !== digest) this.#all.set(file, earlier ? { digest: "", isWhole: true } : { digest });
    return source;
  }

  /**
   * @param {string} file
   * @param {string} code What the runner has made of it.
   * @param {unknown} options All that it takes to make that again.
   * @param {boolean} [isWhole] Whether more than its run depends on its text.
   */
  noteCode(file, code, options, isWhole) {
    if (units.isTheRepos(file)) this.watcher.noteCode(code);
    const module = this.#all.get(file);
    if (!module) return;
    module.isWhole ||= isWhole || (module.code !== undefined && module.code !== code);
    Object.assign(module, { code, options });
  }

  /**
   * @param {(length: number, file: string, code: string) => number | undefined} startOf Where the code is in a script of this length.
   * @returns {Loaded}
   */
  close(startOf) {
    const taken = this.watcher.take();
    this.watcher.close();
    /** @type {Loaded["modules"]} */
    const modules = [];
    for (const [file, { digest, code = "", options, isWhole }] of this.#all) {
      const evaluations = (code && !isWhole && taken?.evaluations(file)) || [];
      const starts = evaluations.flatMap((it) => startOf(it.length, file, code) ?? []);
      const isKnown = evaluations.length > 0 && starts.length === evaluations.length;
      if (isKnown && !tokens.has(code)) tokens.set(code, units.keep(code));
      const token = isKnown && tokens.get(code);
      const unentered = evaluations.map((it, at) => unenteredFrom(it, starts[at]));
      modules.push(token ? [file, digest, { token, options, unentered }] : [file, digest]);
    }
    return { modules, texts: taken?.texts ?? [] };
  }
};

/** @param {Loaded} loaded */
exports.blobsOf = ({ modules }) => modules.flatMap(([, , use]) => use?.token ?? []);

/**
 * Whether each of a record's modules is as it was, or differs only in functions that were not entered.
 * @param {Loaded} loaded
 * @param {(file: string, options: any, source: string) => string} transform
 * @param {(code: string, options: any) => unknown} parse
 * @param {(code: string, options: any) => string} asRun See `runsAlike`.
 */
exports.areAlike = ({ modules, texts }, transform, parse, asRun = (it) => it) => {
  try {
    return modules.every(([file, before, use]) => {
      const source = sources.get(file)?.source ?? readFileSync(file, "utf8");
      if (!sources.has(file)) sources.set(file, { source, digest: units.digest(source) });
      if (sources.get(file)?.digest === before) return true;
      if (!use) return false;
      const code = transform(file, use.options, source);
      const [module, { options }] = [{ code, ofCode: units.digest(code), file }, use];
      return runsAlike(module, use, texts, (it) => parse(it, options), (it) => asRun(it, options));
    });
  } catch {
    // The file's own run says what is wrong.
    return false;
  }
};
