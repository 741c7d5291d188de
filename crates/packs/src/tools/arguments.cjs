// Loaded into jest or mocha, so that a test in the runner's process sees the arguments that the
// repo gives it, and not checkride's.
"use strict";

const OPTION = `--require=${JSON.stringify(__filename)}`;

function restore() {
  const typed = process.env.CHECKRIDE_ARGUMENTS;
  delete process.env.CHECKRIDE_ARGUMENTS;
  if (typed) process.argv.splice(2, Infinity, ...JSON.parse(typed));
}

if (process.env.NODE_OPTIONS?.includes(OPTION)) {
  // A package manager has this helper too, and passes it on. jest loads its runtime after its flags.
  /** @type {any} */
  const loader = require("node:module");
  const load = loader._load;
  loader._load = function (/** @type {string} */ request, /** @type {unknown[]} */ ...more) {
    if (request === "jest-runtime" && process.env.CHECKRIDE_ARGUMENTS) {
      const theirs = process.env.NODE_OPTIONS?.replace(OPTION, "").trim();
      if (theirs) process.env.NODE_OPTIONS = theirs;
      else delete process.env.NODE_OPTIONS;
      restore();
    }
    return load.call(this, request, ...more);
  };
} else {
  restore();
}

/**
 * As jest's filter, it keeps every file. Up to version 29 that takes objects, and later paths.
 * @param {string[]} paths
 */
module.exports = (paths) => ({ filtered: paths.flatMap((test) => [test, { test }]) });
