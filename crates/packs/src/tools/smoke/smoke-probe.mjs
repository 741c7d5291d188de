// Written by checkride: loads each entry of the package around it, and prints one line of results.
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const root = new URL("../", import.meta.url);
const text = (/** @type {URL} */ url) => readFileSync(url, "utf8").replace(/^\uFEFF/, "");
const pkg = JSON.parse(text(new URL("package.json", root)));
// The package may replace these.
const print = process.stdout.write.bind(process.stdout);
const exit = process.exit.bind(process);

/** @type {{ subpath: string, ok: boolean, errors: string[] }[]} */
const results = [];
const skipped = [];
for (const [subpath, target] of entries()) {
  const reason = skipReason(subpath, target);
  if (reason) {
    skipped.push({ subpath, reason });
    continue;
  }
  const errors = await probe(subpath, target);
  results.push({ subpath, ok: errors.length === 0, errors });
}
const report = { ok: results.every((result) => result.ok), results, skipped };
print(`\ncheckride-smoke ${JSON.stringify(report)}\n`, () => exit(0));

/** @returns {[string, any][]} */
function entries() {
  if (pkg.exports == null) return [[".", pkg.main]];
  const hasSubpaths = isTable(pkg.exports) && Object.keys(pkg.exports)[0]?.startsWith(".");
  return hasSubpaths ? Object.entries(pkg.exports) : [[".", pkg.exports]];
}

/**
 * @param {string} subpath
 * @param {any} target
 */
function skipReason(subpath, target) {
  if (subpath.includes("*")) return "wildcard";
  if (target === null) return "null";
  if (subpath.endsWith(".json") || pick(target, ["import"])?.endsWith(".json")) return "json";
}

/**
 * @param {string} subpath
 * @param {any} target
 */
async function probe(subpath, target) {
  const errors = [];
  /** @type {Record<string, (id: string) => any>} */
  const ways = { import: (id) => import(id), require };
  const hasRequire = JSON.stringify(target).includes('"require":');
  if (!hasRequire) delete ways.require;
  else if (!pick(target, ["import"])) delete ways.import;
  for (const [way, load] of Object.entries(ways)) {
    try {
      const file = locate(target, way);
      const loaded = await load(pkg.exports == null ? file.href : pkg.name + subpath.slice(1));
      const types = pick(target, ["types", way]);
      const named = pkg.exports == null && (pkg.types ?? pkg.typings);
      const declarations = declarationsOf(new URL(named || types, root));
      const has = (/** @type {string} */ name) => name in Object(loaded) || name in Object(loaded.default);
      for (const name of valuesOf(declarations)) {
        if (!has(name)) errors.push(`${way}: its types declare \`${name}\`, which is not exported`);
      }
    } catch (error) {
      errors.push(`${way}: ${String(Object(error).message ?? error).trim().split("\n")[0]}`);
    }
  }
  return errors;
}

/**
 * @param {any} target
 * @param {string} way
 */
function locate(target, way) {
  const path = pick(target, [way]);
  if (!path) throw new Error("no condition that Node knows leads to a file");
  const names = pkg.exports == null ? [`${path}.js`, `${path}/index.js`, path] : [path];
  const file = names.map((name) => new URL(name, root)).find((url) => existsSync(url));
  if (!file) throw new Error(`${path} is missing; build the package first`);
  return file;
}

/**
 * The path that Node would take through a tree of conditions.
 * @param {any} target
 * @param {string[]} conditions
 * @returns {any}
 */
function pick(target, conditions) {
  if (Array.isArray(target)) return target.map((it) => pick(it, conditions)).find(Boolean);
  if (!isTable(target)) return target;
  const known = ["node", "module-sync", "default", ...conditions];
  const branches = Object.entries(target).filter(([condition]) => known.includes(condition));
  return branches.map(([, branch]) => pick(branch, conditions)).find(Boolean);
}

/** @param {unknown} value */
function isTable(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** @param {URL} url */
function declarationsOf(url) {
  const stem = url.href.replace(/\.([cm]?)js$/, ".d.$1ts");
  const candidates = [stem, `${stem}.d.ts`, `${stem}/index.d.ts`].map((href) => new URL(href));
  return candidates.find((it) => /\.d\.[cm]?ts$/.test(it.href) && existsSync(it));
}

/**
 * The names that a declaration file exports as values, at its top level.
 * @param {URL | undefined} url
 * @param {string[]} above
 * @returns {string[]}
 */
function valuesOf(url, above = []) {
  if (!url || above.includes(url.href)) return [];
  const source = text(url).replace(/\/\*[\s\S]*?\*\/|^\s*\/\/.*$/gm, "");
  const from = (/** @type {string} */ id) =>
    id.startsWith(".") ? valuesOf(declarationsOf(new URL(id, url)), [...above, url.href]) : [];
  const value =
    /^(export +)?(?:declare +)?(?:abstract +|async +)?(?:const(?! +enum )|let|var|function|class|enum) +([\p{ID_Continue}$]+)/gmu;
  const declared = [...source.matchAll(value)];
  const names = declared.filter(([, exported]) => exported).map(([, , name]) => name);
  for (const [, id] of source.matchAll(/^export \* from ["'](.+?)["']/gm)) names.push(...from(id));
  for (const [, list, id] of source.matchAll(/^export *\{([^}]*)\}(?: *from *["'](.+?)["'])?/gm)) {
    const values = id ? from(id) : declared.map(([, , name]) => name);
    for (const item of list.split(",")) {
      const [local, outer = local] = item.trim().split(/\s+as\s+/);
      if (values.includes(local) && outer !== "default") names.push(outer);
    }
  }
  return [...new Set(names)];
}
