// Whether an edit to a module's transformed code can have changed a test file's run.

import { Script } from "node:vm";

const FUNCTIONS = new Set(["FunctionDeclaration", "FunctionExpression", "ArrowFunctionExpression"]);
const POSITIONS = new Set(["start", "end", "loc", "range"]);

/** @typedef {{ start: number, end: number, name: string, outer?: Body }} Body A function, where the old code has it. */

/**
 * The functions whose bodies differ. `undefined` if more does, or the new code does not compile.
 * @param {string} before
 * @param {string} after
 * @param {(code: string) => unknown} parse
 * @returns {Body[] | undefined}
 */
export function changedBodies(before, after, parse) {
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
    void new Script(`'use strict';async ()=>{{${after}\n}}`);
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
export function wasEntered(body, unentered) {
  return !body || (!unentered.some(([start, end]) => start <= body.start && end === body.end) && wasEntered(body.outer, unentered));
}
