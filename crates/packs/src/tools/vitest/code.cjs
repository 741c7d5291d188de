// Names a module's code alike in vitest's process and in its workers.
"use strict";

const { createHash } = require("node:crypto");

/**
 * The code without the comments that end it, such as its source map, and the digest of that.
 * @param {string} text
 */
exports.bare = (text) => {
  let code = text.trimEnd();
  for (let end; (end = code.lastIndexOf("\n")) >= 0 && code.startsWith("//# ", end + 1); ) {
    code = code.slice(0, end).trimEnd();
  }
  return { code, ofCode: createHash("sha256").update(code).digest("base64") };
};
