import { resolve } from "node:path";

import { call } from "./binary.js";

/** @import * as Api from "../types/findings.js" */

/** @type {typeof Api.isParseable} */
export function isParseable(adapter) {
  return call("isParseable", adapter);
}

/** @type {typeof Api.parseFindings} */
export function parseFindings(adapter, raw, { repoRoot, root, argv } = {}) {
  return call("parseFindings", {
    adapter,
    raw,
    repoRoot: repoRoot && resolve(repoRoot),
    root,
    argv,
  });
}

/** @type {typeof Api.findingsFor} */
export function findingsFor(check, runDir, { repoRoot = "." } = {}) {
  return call("findingsFor", { check, runDir, repoRoot });
}
