// What the helpers of JavaScript's tools share: which units may be replayed, their records,
// and the report that tells checkride what became of each.
"use strict";

const { createHash } = require("node:crypto");
const { appendFileSync, existsSync, readFileSync, renameSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");
const { deserialize, serialize } = require("node:v8");
const { gunzipSync, gzipSync } = require("node:zlib");

/** @type {{ marks: string, root: string, asked: boolean, records: string, cache: string, held: Record<string, string> }} */
const { marks, root, asked, records, cache, held } = JSON.parse(readFileSync(join(__dirname, "held.json"), "utf8"));

/** The directory in which a look-up is a mark. */
exports.marks = marks;

/** The checkout, with a slash at its end. */
exports.root = root;

/** @param {unknown} file */
exports.isTheRepos = (file) => typeof file === "string" && file.startsWith(root) && !file.includes("/node_modules/");

/** A directory that is kept for as long as all that the set-up has read stays the same. */
exports.cache = cache;

/** Whether the check's entry has `"split": true`. */
exports.isAskedFor = asked;

/**
 * Tells the tracer who this process or thread works for. Each process that a "runner" starts is a worker.
 * @param {string} name
 */
exports.mark = (name) => void existsSync(marks + name);

let depth = 0;

/**
 * Has this thread do `work` for the set-up, or leave it out of every unit. An outer call wins.
 * @template T
 * @param {"share" | "vouch"} name
 * @param {() => T} work
 */
exports.marking = (name, work) => {
  if (depth++ === 0) exports.mark(name);
  try {
    return work();
  } finally {
    if (--depth === 0) exports.mark("resume");
  }
};

/** @param {object | object[]} lines */
exports.report = (lines) => appendFileSync(join(__dirname, "report"), [lines].flat().map((it) => `${JSON.stringify(it)}\n`).join(""));

/**
 * Takes a helper out of `NODE_OPTIONS`, so that the repo's code does not see it.
 * @param {string} file
 */
exports.forgetOption = (file) => {
  const theirs = process.env.NODE_OPTIONS?.replace(`--require=${JSON.stringify(file)}`, "").trim();
  if (theirs) process.env.NODE_OPTIONS = theirs;
  else delete process.env.NODE_OPTIONS;
};

/** @param {string | Buffer} data */
exports.digest = (data) => createHash("sha256").update(data).digest("base64");

/**
 * The record of a unit whose files are as it last read them.
 * @param {string} name
 */
exports.recall = (name) => (Object.hasOwn(held, name) ? exports.load(held[name]) : undefined);

/**
 * What is lost or damaged costs a rerun.
 * @param {string} token
 * @returns {any}
 */
exports.load = (token) => {
  try {
    return deserialize(gunzipSync(readFileSync(join(records, token))));
  } catch {
    return undefined;
  }
};

/**
 * Gives the token that it is kept under, unless it cannot be written.
 * @param {unknown} value
 */
exports.keep = (value) => {
  try {
    const bytes = serialize(value);
    const token = createHash("sha256").update(bytes).digest("hex").slice(0, 32);
    const file = join(records, token);
    if (!existsSync(file)) {
      writeFileSync(`${file}.${process.pid}`, gzipSync(bytes, { level: 1 }));
      renameSync(`${file}.${process.pid}`, file);
    }
    return token;
  } catch {
    return undefined;
  }
};

/**
 * Has `start` stand between this process and each that it starts.
 * @param {(child: any, options: any, spawn: (options: any) => unknown) => unknown} start
 */
exports.onSpawn = (start) => {
  const prototype = /** @type {any} */ (require("node:child_process").ChildProcess.prototype);
  const spawn = prototype.spawn;
  prototype.spawn = function (/** @type {any} */ options) {
    return start(this, options, (given) => spawn.call(this, given));
  };
};
