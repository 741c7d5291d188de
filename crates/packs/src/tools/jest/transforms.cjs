// Keeps jest's transforms between runs, in place of its own cache. checkride empties the directory
// once anything changes that a transformer has read.
"use strict";

const { copyFileSync, readFileSync, renameSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");
const units = require("../units.cjs");

/** These go by one file's text and what they read. ts-jest also goes by the files that it was handed before. */
const STATELESS = /\/node_modules\/(babel-jest\/|@swc\/jest\/|next\/dist\/build\/swc\/jest-transformer)/;

/** @typedef {{ code: string, originalCode: string, sourceMapPath: string | null, env?: string }} Transformed */

/** @type {Map<string, Transformed>} */
const loaded = new Map();
/** @type {string | undefined} */
let variables;

/**
 * What `transform` gives for these arguments.
 * @param {any} transformer
 * @param {any[]} args
 * @param {() => Transformed} transform
 */
exports.remembered = (transformer, [file, options, source], transform) => {
  const config = transformer._config;
  const rule = config.transform.find((/** @type {string[]} */ [pattern]) => new RegExp(pattern).test(file));
  const isKept = STATELESS.test(rule?.[1]) && transformer.shouldTransform(file) && !options?.changedFiles;
  if (!isKept || typeof source !== "string") return transform();
  const name = Buffer.from(units.digest(JSON.stringify([config.id, file, options])), "base64").toString("hex");
  const place = join(units.cache, name);
  let result = loaded.get(place) ?? load(place);
  // A global set-up may set variables, which a plugin can write into the code.
  const env = (variables ??= units.digest(JSON.stringify({ ...process.env, JEST_WORKER_ID: "" })));
  if (result?.originalCode !== source || result.env !== env) keep(place, (result = { ...transform(), env }));
  loaded.set(place, result);
  return result;
};

/**
 * @param {string} place
 * @returns {Transformed | undefined}
 */
function load(place) {
  try {
    return JSON.parse(readFileSync(place, "utf8"));
  } catch {
    return undefined;
  }
}

/**
 * Another worker may be doing the same. What cannot be written costs a transform.
 * @param {string} place
 * @param {Transformed} result
 */
function keep(place, result) {
  const [draft, map] = [`${place}.${process.pid}`, `${place}.map`];
  try {
    if (result.sourceMapPath) {
      copyFileSync(result.sourceMapPath, draft);
      renameSync(draft, map);
    }
    writeFileSync(draft, JSON.stringify({ ...result, sourceMapPath: result.sourceMapPath && map }));
    renameSync(draft, place);
  } catch {}
}
