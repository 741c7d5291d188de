// Which of ESLint's rules judge a file only by its own text and by what they read from the disk. Any
// other may remember the files before it, which no trace shows.
"use strict";

const { existsSync, realpathSync } = require("node:fs");
const { createRequire } = require("node:module");
const { dirname, join } = require("node:path");
const { isAskedFor } = require("../units.cjs");

/** Package names, less `eslint-plugin`. */
const PLUGINS = new Set(
  `@eslint/css @eslint/json @eslint/markdown @eslint-community/eslint-comments @next/next @stylistic
  @typescript-eslint @vitest antfu es-x eslint-comments import import-x jest jsdoc jsonc jsx-a11y markdown
  mocha n no-only-tests perfectionist prettier promise react react-hooks react-refresh regexp
  simple-import-sort svelte testing-library toml unicorn unused-imports vitest vue yml`.split(/\s+/),
);
/** It keeps count of the imports in each file that it is shown. */
const COUNTS_IMPORTS = "no-unused-modules";
/** With these, typescript-eslint's program takes a file's text from the linter, not from the disk. */
const TYPED = ["project", "projectService", "programs", "EXPERIMENTAL_useProjectService"];

/** @type {Map<object, string | undefined>} */
const obstacles = new Map();
/** @type {Map<string, string>} By directory, the copy of React that is found there. */
const reacts = new Map();

/**
 * eslint-plugin-react detects a version for the first file, and keeps it for all.
 * @param {any} config
 * @param {string} file
 */
exports.noteReact = (config, file) => {
  const dir = dirname(file);
  if (config?.settings?.react?.version !== "detect" || reacts.has(dir)) return;
  const copy = createRequire(file).resolve.paths("react")?.map((it) => join(it, "react")).find(existsSync);
  reacts.set(dir, copy ? realpathSync(copy) : "");
};

exports.hasSeveralReacts = () => new Set(reacts.values()).size > 1;

/**
 * Why a file cannot be replayed, if it cannot.
 * @param {any[]} configs Those that it was linted with.
 * @param {string} text
 */
exports.obstacleIn = (configs, text) => {
  if (configs.length === 0) return "ESLint gives it no config";
  // A comment can turn on any rule of a plugin that is loaded.
  const comments = /\beslint\s+["'@\w]/.test(text) ? (text.match(/[@\w-]+(\/[\w-]+)+(?=["']?\s*:)/g) ?? []) : [];
  for (const config of configs) {
    if (!obstacles.has(config)) obstacles.set(config, obstacleOf(config));
    const obstacle = obstacles.get(config) ?? unknownAmong(comments, config);
    if (obstacle) return obstacle;
  }
  return undefined;
};

/** @param {any} config */
function obstacleOf(config) {
  if (TYPED.some((option) => config.languageOptions?.parserOptions?.[option])) return "it is linted with types";
  // ESLint has made a number of each severity.
  const on = Object.keys(config.rules ?? {}).filter((id) => config.rules[id][0] !== 0);
  return unknownAmong(on, config);
}

/**
 * @param {string[]} ids
 * @param {any} config
 */
function unknownAmong(ids, config) {
  const isUnknown = (/** @type {string} */ id) =>
    Object.entries(config.plugins ?? {}).some(([prefix, plugin]) => {
      const rule = id.startsWith(`${prefix}/`) && plugin.rules?.[id.slice(prefix.length + 1)];
      return rule && (id.endsWith(`/${COUNTS_IMPORTS}`) || !(isAskedFor || PLUGINS.has(nameOf(plugin, rule))));
    });
  const unknown = ids.find(isUnknown);
  return unknown && `it has the rule ${unknown}, which may compare files`;
}

/**
 * A config can give a plugin any prefix, so that is no sign of which it is. Some have their name
 * only in the address of their docs.
 * @param {any} plugin
 * @param {any} rule
 */
function nameOf(plugin, rule) {
  const name = plugin.meta?.name ?? rule.meta?.docs?.url?.match(/\/(eslint-plugin-[\w-]+)\//)?.[1] ?? "";
  return name.replace(/\/eslint-plugin$|eslint-plugin-/, "");
}
