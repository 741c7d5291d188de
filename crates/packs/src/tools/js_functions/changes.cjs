// Whether an edit to a module's transformed code can have changed a test file's run.
"use strict";

const { Script } = require("node:vm");
const units = require("../units.cjs");

const FUNCTIONS = new Set(["FunctionDeclaration", "FunctionExpression", "ArrowFunctionExpression"]);
const POSITIONS = new Set(["start", "end", "loc", "range", "extra"]);

/** @typedef {{ start: number, end: number, name: string, outer?: Body }} Body A function, where the old code has it. */

/** @type {Map<string, { before: string, bodies?: Body[] }>} */
const edits = new Map();

/**
 * Gives back a function's body, or throws if V8 rejects it. A parser may be more lenient.
 * @param {string} code
 */
exports.compiling = (code) => {
  void new Script(`'use strict';async ()=>{{${code}\n}}`);
  return code;
};

/**
 * Whether a module that has changed would do all that it did for a test file.
 * @param {{ code: string, ofCode: string, file?: string }} module As it is now.
 * @param {{ token: string, unentered: number[][][] }} use Its old code, and how each evaluation of that went.
 * @param {string[]} texts Those of the functions that were turned into strings.
 * @param {(code: string) => unknown} parse
 * @param {(code: string) => string} asRun What V8 is given for that code.
 */
exports.runsAlike = ({ code, ofCode, file = "" }, use, texts, parse, asRun = (it) => it) => {
  let edit = edits.get(use.token + ofCode);
  if (!edit) {
    const kept = units.load(use.token);
    const before = kept && asRun(kept);
    edit = { before, bodies: before && changedBodies(before, asRun(code), parse) };
    edits.set(use.token + ofCode, edit);
  }
  const { before, bodies } = edit;
  if (!bodies) return false;
  const entered = bodies.find((body) => use.unentered.some((ranges) => wasEntered(body, ranges)));
  if (entered) units.report({ entered: `${entered.name} in ${file.replace(units.root, "")}` });
  return !entered && !texts.some((text) => before.includes(text));
};

/**
 * The functions whose bodies differ. `undefined` if more does, or `parse` throws.
 * @param {string} before
 * @param {string} after
 * @param {(code: string) => unknown} parse
 * @returns {Body[] | undefined}
 */
function changedBodies(before, after, parse) {
  /** @type {Set<Body | undefined>} */
  const changed = new Set();
  /**
   * @param {any} a
   * @param {any} b
   * @param {Body | undefined} owner
   * @param {any} parent
   */
  const walk = (a, b, owner, parent) => {
    if (typeof a !== "object" || typeof b !== "object" || !a || !b) return void (Object.is(a, b) || changed.add(owner));
    if (a.type !== b.type || a.length !== b.length) return void changed.add(owner);
    const name = (a.id ?? parent?.id ?? parent?.key)?.name;
    const own = FUNCTIONS.has(a.type) && { start: a.start, end: a.end, name: name ?? owner?.name ?? "a function", outer: owner };
    for (const key of new Set([...Object.keys(a), ...Object.keys(b)])) {
      if (POSITIONS.has(key)) continue;
      walk(a[key], b[key], own && (key === "body" || key === "expression") ? own : owner, a);
    }
  };
  try {
    walk(parse(before), parse(after), undefined, undefined);
  } catch {
    return undefined;
  }
  return changed.has(undefined) ? undefined : /** @type {Body[]} */ ([...changed]);
}

/**
 * @param {Body | undefined} body
 * @param {number[][]} unentered V8 starts a method at its key, and a parser after that.
 * @returns {boolean}
 */
function wasEntered(body, unentered) {
  return !body || (!unentered.some(([start, end]) => start <= body.start && end === body.end) && wasEntered(body.outer, unentered));
}
