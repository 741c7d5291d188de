// Watches a test file's run for the functions that it never enters, and for each way in which it
// could still depend on their text or their place.
"use strict";

const { Session } = require("node:inspector");
const { fileURLToPath } = require("node:url");

/** Code with one of these can run or look at a function unseen, or tell what a closure holds. */
const BLINDING =
  /WeakRef|FinalizationRegistry|prepareStackTrace|getCallSites|contentWindow|use asm|["'](node:)?vm["']|scope:\s*["']worker/;

// A test may replace any of these.
const { Error, Function, Object } = globalThis;
// Unlike an assignment, these do not throw at a frozen object.
const { apply, defineProperty, set } = Reflect;

/**
 * @typedef {{ length: number, unentered: number[][] }} Evaluation A script's length, and the start and end of each such function.
 * @typedef {{ evaluations: (file: string) => Evaluation[] | undefined, texts: string[] }} Taken
 */

/** @type {{ session: Session, post: Session["post"] } | undefined} Starting one walks the whole heap, so files share it. */
let coverage;

/** @param {boolean} callCount Without counts, V8 reports a function once, however often its module is loaded. */
function startCoverage(callCount) {
  const session = new Session();
  const post = session.post.bind(session);
  session.connect();
  post("Profiler.enable");
  post("Profiler.startPreciseCoverage", { callCount, detailed: false });
  return { session, post };
}

exports.Watcher = class {
  /** @type {Record<string, true>} The files whose lines were in a formatted stack. */
  #inStacks = Object.create(null);
  /** @type {Record<string, true>} */
  #texts = Object.create(null);
  /** @type {(() => void)[]} */
  #undoings = [];
  /** @type {(() => boolean)[]} */
  #seeStacks = [];
  #isBlind = false;
  #hasCode = false;

  /** @param {any} [sandbox] The global object of the tests, if the process runs other files too. */
  constructor(sandbox) {
    coverage ??= startCoverage(Boolean(sandbox));
    // Anyone who takes the coverage resets it.
    this.spy(Session.prototype, "post", (_, [method]) => void (this.#isBlind ||= String(method).startsWith("Profiler.")));
    for (const realm of [{ Error, Function }, ...(sandbox ? [sandbox] : [])]) {
      this.spy(realm.Function.prototype, "toString", (text) => void (this.#texts[text] = true));
      this.#watchStacks(realm.Error);
    }
  }

  /** @param {string} code One of the repo's modules, which is about to run. */
  noteCode(code) {
    this.#hasCode = true;
    if (BLINDING.test(code)) this.giveUp();
  }

  /** Each module then counts whole, and the tests find all as it is without us. */
  giveUp() {
    this.#isBlind = true;
    this.#undoings.splice(0).forEach((undo) => undo());
  }

  close() {
    // Someone may have stopped the coverage unseen.
    if (this.#isBlind) coverage = void coverage?.session.disconnect();
    this.giveUp();
  }

  /**
   * @param {any} owner
   * @param {string} name
   * @param {(result: any, args: any[]) => void} note
   */
  spy(owner, name, note) {
    const original = owner[name];
    const proxy = new Proxy(original, {
      apply(target, self, args) {
        const result = apply(target, self, args);
        note(result, args);
        return result;
      },
    });
    if (!set(owner, name, proxy)) this.#isBlind = true;
    this.#undoings.push(() => owner[name] === proxy && set(owner, name, original));
  }

  /**
   * Notes the files of each stack that is formatted.
   * @param {any} errors A realm's `Error`.
   */
  #watchStacks(errors) {
    let prepare = errors.prepareStackTrace;
    let [isProbing, wasAsked] = [false, false];
    const get = () => {
      wasAsked = isProbing;
      if (isProbing) return () => "";
      // V8 formats no stack through this hook while it is formatting one, which tells its reads from others'.
      isProbing = true;
      const isFormatted = new errors().stack !== undefined;
      isProbing = false;
      if (wasAsked || !isFormatted) return prepare;
      if (typeof prepare !== "function") {
        // Node asks its own realm next.
        this.#isBlind ||= this.#hasCode && errors === Error;
        return prepare;
      }
      return (/** @type {Error} */ error, /** @type {NodeJS.CallSite[]} */ frames) => {
        for (const frame of frames) this.#inStacks[pathOf(frame.getFileName() ?? "")] = true;
        return prepare.call(errors, error, frames);
      };
    };
    const define = (/** @type {PropertyDescriptor} */ it) => defineProperty(errors, "prepareStackTrace", it);
    const isOurs = () => Object.getOwnPropertyDescriptor(errors, "prepareStackTrace")?.get === get;
    define({ configurable: true, get, set: (it) => (prepare = it) });
    this.#undoings.push(() => isOurs() && define({ value: prepare, writable: true }));
    this.#seeStacks.push(isOurs);
  }

  /**
   * `undefined` if every module counts whole. So does a file that has no `evaluations`.
   * @returns {Taken | undefined}
   */
  take() {
    this.#isBlind ||= !this.#seeStacks.every((sees) => sees());
    if (this.#isBlind) return undefined;
    /** @type {Record<string, import("node:inspector").Profiler.FunctionCoverage[][]>} */
    const scripts = Object.create(null);
    // A session on this thread answers at once.
    coverage?.post("Profiler.takePreciseCoverage", (error, taken) => {
      for (const { url, functions } of error ? [] : taken.result) (scripts[pathOf(url)] ??= []).push(functions);
    });
    const evaluations = (/** @type {string} */ file) => {
      const all = this.#inStacks[file] ? undefined : scripts[file];
      if (!all?.every(([top]) => top.ranges[0].count > 0)) return undefined;
      return all.map((functions) => {
        // A class's initializers are reported as one function, whose range can span its methods.
        const idle = functions.filter((it) => it.ranges[0].count === 0 && !it.functionName.startsWith("<"));
        const unentered = idle.map(({ ranges: [it] }) => [it.startOffset, it.endOffset]);
        return { length: functions[0].ranges[0].endOffset, unentered };
      });
    };
    return { evaluations, texts: Object.keys(this.#texts) };
  }
};

/** @param {string} name A script's, which is a path or a URL. */
function pathOf(name) {
  return name.startsWith("file:///") ? fileURLToPath(name.replace(/\?/g, "%3F")) : name;
}

/**
 * The functions that were not entered, in code that begins at `start` of its script.
 * @param {Evaluation} evaluation
 * @param {number} start
 */
exports.unenteredFrom = ({ unentered }, start) => unentered.map((range) => range.map((it) => it - start));
