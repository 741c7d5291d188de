// How jest reads, transforms and evaluates the modules of a test file that goes by function.
"use strict";

const { createRequire } = require("node:module");
const { compiling } = require("../js_functions/changes.cjs");
const { Modules } = require("../js_functions/modules.cjs");
const units = require("../units.cjs");

/** What jest 29 puts after a module's code. Later ones put nothing around it. */
const CLOSING = "\n}});";

/** Whether a transformer has asked for another file's text, as one that checks types does. It may remember any. */
let looksAround = false;

exports.JestModules = class {
  /** Whether any module of this process can still go by function. */
  static get areOfUse() {
    return !looksAround;
  }

  /** @type {string | undefined} */
  #transforming;
  #modules;

  /**
   * @param {unknown} sandbox The tests' global object.
   * @param {Map<string, string>} texts Where jest looks before it reads a file.
   */
  constructor(sandbox, texts) {
    this.#modules = new Modules(sandbox);
    const get = texts.get.bind(texts);
    texts.get = (file) => {
      if (this.#transforming) looksAround ||= file !== this.#transforming;
      else if (!texts.has(file) && units.isTheRepos(file)) texts.set(file, this.#modules.read(file));
      return get(file);
    };
  }

  /**
   * @param {any[]} args
   * @param {() => { code: string }} transform
   */
  transform([file, options], transform) {
    this.#transforming = file;
    try {
      const result = transform();
      this.#modules.noteCode(file, result.code, options);
      return result;
    } finally {
      this.#transforming = undefined;
    }
  }

  close() {
    if (looksAround) this.#modules.watcher.giveUp();
    return this.#modules.close((length, _, code) => Math.max(0, length - code.length - CLOSING.length));
  }
};

/**
 * @param {string} transformer The path of jest's, which comes with Babel's parser.
 * @param {string} code
 */
exports.parse = (transformer, code) => {
  const parser = createRequire(createRequire(transformer).resolve("@babel/core"))("@babel/parser");
  return parser.parse(compiling(code), { allowReturnOutsideFunction: true, attachComment: false, plugins: ["estree"] }).program;
};
