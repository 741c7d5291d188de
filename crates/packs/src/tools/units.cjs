// What the helpers of JavaScript's test runners share: which units may be replayed, their records,
// and the report that tells checkride what became of each.
"use strict";

const { createHash, randomUUID } = require("node:crypto");
const { appendFileSync, existsSync, readFileSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");
const { deserialize, serialize } = require("node:v8");
const { gunzipSync, gzipSync } = require("node:zlib");

/** @type {{ mark: string, records: string, held: Record<string, string> }} */
const { mark, records, held } = JSON.parse(readFileSync(join(__dirname, "held.json"), "utf8"));

/** Tells the tracer that each process which this one starts from now on is a worker. */
exports.becomeRunner = () => void existsSync(mark);

/** @param {object} line */
exports.report = (line) => appendFileSync(join(__dirname, "report"), `${JSON.stringify(line)}\n`);

/** @param {string | Buffer} data */
exports.digest = (data) => createHash("sha256").update(data).digest("base64");

/**
 * The record of a unit whose files are as it last read them.
 * @param {string} name
 * @returns {any}
 */
exports.recall = (name) => {
  try {
    return Object.hasOwn(held, name) ? deserialize(gunzipSync(readFileSync(join(records, held[name])))) : undefined;
  } catch {
    // A lost or damaged record costs a rerun.
    return undefined;
  }
};

/**
 * Gives the record's token, unless it cannot be written.
 * @param {object} record
 */
exports.keep = (record) => {
  const token = randomUUID();
  try {
    writeFileSync(join(records, token), gzipSync(serialize(record), { level: 1 }));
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
