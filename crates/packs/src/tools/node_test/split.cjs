// Loaded into `node --test`, which starts a process for each test file. For a file whose witness
// holds, a process that only prints the recorded output takes its place.
"use strict";

const { writeFileSync } = require("node:fs");
const { join } = require("node:path");
const { blobsOf } = require("../js_functions/modules.cjs");
const { digest, isAskedFor, keep, mark, onSpawn, recall, report } = require("../units.cjs");
const { loadedBy, loadsAlike } = require("./modules.cjs");

/** With these, the runner does more for a file than start it and read its output. */
const WHOLE = /--[\w-]*(test-coverage|global-setup|config-file|test-isolation|test-random)[\w-]*/;
/** It only numbers the processes that run at once. */
const WORKER_ID = "NODE_TEST_WORKER_ID=";

const flag = WHOLE.exec([...process.execArgv, process.env.NODE_OPTIONS].join(" "))?.[0];
/** A loader that is set up before our hooks would run inside them. Before Node 24, they changed how some modules load. */
const followsFunctions =
  isAskedFor &&
  Number.parseInt(process.versions.node, 10) >= 24 &&
  !process.env.NODE_V8_COVERAGE &&
  !/(^|\s)(-r|--require|--import)|loader|frozen/.test(process.env.NODE_OPTIONS ?? "") &&
  !process.execArgv.some((arg) => /^--(experimental-)?(loader|permission|frozen)/.test(arg));
let total = 0;

if (flag) {
  report({ whole: `it has ${flag}` });
} else {
  mark("runner");
  process.on("exit", () => report({ total }));
}

onSpawn((child, options, spawn) => {
  /** @type {string[]} */
  const args = [...options.args];
  const ours = args.findIndex((arg) => arg.endsWith(__filename));
  if (ours < 0) return spawn(options);
  // The tests do not see this helper. Node passes it on as one argument or as two.
  if (args[ours] === __filename) args.splice(ours - 1, 2);
  else args.splice(ours, 1);
  if (flag) return spawn({ ...options, args });

  total += 1;
  const name = JSON.stringify(args.slice(1));
  const variables = options.envPairs.filter((/** @type {string} */ it) => !it.startsWith(WORKER_ID));
  const given = digest(JSON.stringify([options.file, options.cwd, variables.sort()]));
  const record = recall(name);
  if (record?.given === given && loadsAlike(record.loaded)) {
    const [stdout, stderr] = ["stdout", "stderr"].map((stream) => {
      const file = join(__dirname, `${total}.${stream}`);
      writeFileSync(file, record[stream]);
      return file;
    });
    report({ replayed: name });
    const print = 'command -p cat "$1" && command -p cat "$2" >&2';
    return spawn({ ...options, file: "/bin/sh", args: ["sh", "-c", print, "sh", stdout, stderr] });
  }
  if (followsFunctions) args.splice(1, 0, `--require=${join(__dirname, "modules.cjs")}`);
  const started = spawn({ ...options, args });
  recordIfPassed(child, name, given);
  return started;
});

/**
 * @param {import("node:child_process").ChildProcess} child
 * @param {string} name
 * @param {string} given
 */
function recordIfPassed(child, name, given) {
  const streams = [child.stdout, child.stderr].map((stream) => {
    /** @type {Buffer[]} */
    const chunks = [];
    stream?.on("data", (chunk) => chunks.push(Buffer.from(chunk)));
    return chunks;
  });
  child.on("close", (code) => {
    report({ ended: null });
    const [stdout, stderr] = streams.map((chunks) => Buffer.concat(chunks));
    // A file can report a failure and still exit 0.
    const hasPassed = code === 0 && !child.killed && !stdout.includes("test:fail");
    const { loaded, found = [] } = (followsFunctions ? loadedBy(child.pid) : { loaded: { modules: [], texts: [] }, found: [] }) ?? {};
    report(found.map((file) => ({ found: file })));
    const token = hasPassed && loaded ? keep({ given, loaded, stdout, stderr }) : undefined;
    if (token && loaded) report({ ran: { name, worker: child.pid, token, blobs: blobsOf(loaded) } });
  });
}
