// Loaded into vitest as a reporter, to replay the test files that a change cannot reach.
//
// A worker learns of the repo in two ways: by its own reads, which checkride traces, and by asking
// vitest for modules. If those reads hold and vitest gives the same answer to each question, the
// worker's recorded events are fed to vitest, whose reporters and coverage then see a whole run.
// If the entry asks for it, a module also counts as the same if it differs only in functions that
// the worker never entered.

import { readFileSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { basename, dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { deserialize, serialize } from "node:v8";
import threads from "node:worker_threads";
import { compiling, runsAlike } from "../js_functions/changes.cjs";
import units from "../units.cjs";
import { bare } from "./code.cjs";

const QUESTIONS = new Set(["fetch", "getSourceMap", "resolve", "resolveId", "resolveSnapshotPath", "transform"]);
const EVENTS = new Set([
  "onAfterSuiteRun",
  "onCollected",
  "onQueued",
  "onTaskUpdate",
  "onUserConsoleLog",
  "snapshotSaved",
]);
/** These change no result. A file whose worker makes any other call is not recorded. */
const ASIDES = new Set(["getCountOfFailedTests", "onTestModuleDependencies", "prewarmModuleGraph"]);
/** How many records are verified at once. */
const LANES = 8;

/**
 * @typedef {{ moduleId: string, pool: string, project: any }} Spec
 * @typedef {{ method: string, args: Buffer, coverage?: Buffer }} Event
 * @typedef {{ digest: string, module?: Module }} Answer
 * @typedef {{ code: string, ofCode: string, ofRest: string, file?: string, token?: string }} Module
 * @typedef {{ token: string, ofRest: string, unentered: number[][][] }} Use How a worker used a module.
 * @typedef {{ source: string, answers: [string, string, Use?][], texts: string[], events: Event[] }} Recorded
 * @typedef {{ modules: Record<string, number[][][] | null>, texts: string[] }} Coverage
 * @typedef {{ id: number, questions: Set<string>, events: Event[], files: Map<string, any>, isSpoiled: boolean, coverage?: Coverage }} Worker
 */

export default class Splitter {
  /** @type {any} */
  vitest;
  /** @type {any} */
  exports;
  /** @type {Map<string, { spec: Spec, source: string }>} The files that run, and could be replayed next time. */
  running = new Map();
  /** @type {Map<string, Promise<Answer | undefined>>} */
  answers = new Map();
  /** @type {Set<string>} */
  channels = new Set();
  /** @type {Promise<void>[]} */
  recording = [];
  /** @type {{ name: string, worker: Worker, token: string, blobs: string[] }[]} */
  recorded = [];

  /** @param {any} vitest */
  onInit(vitest) {
    this.vitest = vitest;
    // Listing the test files is no part of any of them, but all that a global set-up reads is.
    const projects = [vitest, ...vitest.projects];
    if (!projects.some((it) => it.config.globalSetup?.length)) units.mark("runner");
    let pool = vitest.pool;
    Object.defineProperty(vitest, "pool", {
      get: () => pool,
      set: (made) => {
        pool = made && {
          ...made,
          runTests: (/** @type {Spec[]} */ specs, /** @type {unknown} */ more) =>
            this.run(specs, (rest) => made.runTests(rest, more)),
        };
      },
    });
  }

  /**
   * @param {Spec[]} specs
   * @param {(rest: Spec[]) => Promise<void>} runTests
   */
  async run(specs, runTests) {
    const obstacles = specs.map((spec) => this.obstacle(spec));
    if (obstacles.every(Boolean)) {
      units.report({ whole: obstacles[0] });
      return runTests(specs);
    }
    units.mark("runner");
    const { enabled, reportsDirectory } = this.vitest.config.coverage;
    // vitest empties it first.
    if (enabled && this.vitest.config.coverage.clean) this.channel(reportsDirectory);
    this.exports = await import(pathToFileURL(join(this.vitest.distPath, "node.js")).href);
    const queue = specs.filter((_, at) => !obstacles[at]).values();
    const replayed = new Set();
    const lane = async () => {
      for (const spec of queue) if (await this.replay(spec)) replayed.add(spec);
    };
    await Promise.all(Array.from({ length: LANES }, lane));
    units.report({ total: specs.length });
    // A recorded coverage report holds each function's place, and two takers would reset each other's counts.
    const followsFunctions = units.isAskedFor && !enabled;
    this.followProcesses(followsFunctions);
    this.followThreads(followsFunctions);
    process.on("exit", () => {
      // Such an error may be any file's.
      if (this.vitest.state.getUnhandledErrors().length > 0) return;
      for (const { name, worker, token, blobs } of this.recorded) {
        if (!worker.isSpoiled) units.report({ ran: { name, worker: worker.id, token, blobs } });
      }
    });
    const rest = specs.filter((spec) => !replayed.has(spec));
    if (rest.length > 0) await runTests(rest);
    await Promise.all(this.recording);
  }

  /** @param {boolean} followsFunctions */
  followProcesses(followsFunctions) {
    units.onSpawn((child, options, spawn) => {
      const isAWorker = options.file === process.execPath && options.stdio?.includes("ipc");
      const args = [options.args[0], preloading("coverage.cjs"), ...options.args.slice(1)];
      const started = spawn(isAWorker && followsFunctions ? { ...options, args } : options);
      this.follow(child, child.pid, (message) => child.send(message, () => {}));
      return started;
    });
  }

  /** @param {boolean} followsFunctions */
  followThreads(followsFunctions) {
    // No process has such an id.
    let id = 2 ** 31;
    threads.Worker = new Proxy(threads.Worker, {
      construct: (Worker, [entry, options, ...more], target) => {
        if (!String(entry).endsWith("/workers/threads.js")) return Reflect.construct(Worker, [entry, options, ...more], target);
        const told = JSON.stringify({ mark: `${units.marks}thread/${++id}`, followsFunctions });
        const [env, execArgv] = [{ ...options.env, CHECKRIDE_THREAD: told }, [preloading("thread.cjs"), ...options.execArgv]];
        const thread = new Worker(entry, { ...options, env, execArgv });
        this.follow(thread, id, (message) => thread.postMessage(message));
        return thread;
      },
    });
    syncBuiltinESMExports();
  }

  /**
   * Why the file gets no worker of its own that we can follow, if it does not.
   * @param {Spec} spec
   */
  obstacle({ pool, project }) {
    const pools = this.vitest.version.startsWith("3.") ? ["forks"] : ["forks", "threads"];
    if (!pools.includes(pool)) return `its pool is ${pool}, and we can follow only ${pools.join(" and ")}`;
    const shares = (/** @type {any} */ config) =>
      config.isolate === false || config.poolOptions?.forks?.isolate === false || config.poolOptions?.forks?.singleFork;
    return shares(project.config) || shares(this.vitest.config) ? "its test files are not isolated" : undefined;
  }

  /**
   * Says whether it did.
   * @param {Spec} spec
   */
  async replay(spec) {
    // vitest reads the comments of a test file for its environment and tags.
    const [name, source] = [nameOf(spec.project.name, spec.moduleId), sourceOf(spec.moduleId)];
    /** @type {Recorded | undefined} */
    const record = units.recall(name);
    if (!record || record.source !== source || !(await this.answersAlike(spec, record))) {
      if (source) this.running.set(name, { spec, source });
      return false;
    }
    units.report({ replayed: name });
    const methods = this.exports.createMethodsRPC(spec.project, { cacheFs: true });
    for (const event of record.events) {
      const args = deserialize(event.args);
      if (event.coverage) {
        const dir = this.vitest.coverageProvider.coverageFilesDirectory;
        args[0].coverage = join(this.channel(dir), basename(args[0].coverage));
        writeFileSync(args[0].coverage, event.coverage);
      }
      await methods[event.method](...args);
    }
    return true;
  }

  /**
   * In the worker's order, so that a module is asked for only after its importer.
   * @param {Spec} spec
   * @param {Recorded} record
   */
  async answersAlike({ project }, record) {
    for (const [question, digest, use] of record.answers) {
      const answer = await this.answer(project, question);
      if (answer?.digest === digest) continue;
      if (!use || use.ofRest !== answer?.module?.ofRest) return false;
      if (!runsAlike(answer.module, use, record.texts, (code) => this.exports.parseAst(compiling(code)))) return false;
    }
    return true;
  }

  /**
   * What vitest answers. An error is no answer, since it may be one that only we would get.
   * @param {any} project
   * @param {string} question
   */
  answer(project, question) {
    const digest = (/** @type {unknown} */ it) => units.digest(JSON.stringify(it ?? null));
    /** @returns {Promise<Answer>} */
    const ask = async () => {
      const [method, ...args] = JSON.parse(question);
      const methods = this.exports.createMethodsRPC(project, { cacheFs: true });
      const answer = await methods[method](...args.map((/** @type {unknown} */ it) => it ?? undefined));
      if (method !== "fetch") return { digest: digest(answer) };
      // The code comes in a temporary file. Up to version 3, `id` alone names that.
      const { tmp, code: inline, invalidate: _, ...rest } = Object.keys(answer).join() === "id" ? { tmp: answer.id } : answer;
      if (tmp) this.channel(dirname(tmp));
      const [text, ofRest] = [tmp ? readFileSync(tmp, "utf8") : inline, digest(rest)];
      if (typeof text !== "string") return { digest: ofRest };
      return { digest: ofRest + units.digest(text), module: { ...bare(text), ofRest, file: rest.file ?? args[0] } };
    };
    const key = nameOf(project.name, question);
    const answer = this.answers.get(key) ?? ask().catch(() => undefined);
    this.answers.set(key, answer);
    return answer;
  }

  /** @param {string} dir */
  channel(dir) {
    if (!this.channels.has(dir)) units.report({ channel: dir });
    this.channels.add(dir);
    return dir;
  }

  /**
   * Takes down what a process or a thread sends, before vitest can change it.
   * @param {any} child
   * @param {number} id
   * @param {(message: object) => void} send
   */
  follow(child, id, send) {
    /** @type {Worker} */
    const worker = { id, questions: new Set(), events: [], files: new Map(), isSpoiled: false };
    const emit = child.emit;
    child.emit = (/** @type {string} */ type, /** @type {any[]} */ ...args) => {
      try {
        if (type === "message" && this.hear(worker, send, args[0])) return true;
      } catch {
        worker.isSpoiled = true;
      }
      return emit.call(child, type, ...args);
    };
  }

  /**
   * Says whether the message is answered, so that vitest must not get it.
   * @param {Worker} worker
   * @param {(message: object) => void} send
   * @param {any} message
   */
  hear(worker, send, message) {
    if (message.isUnseen) {
      units.report({ always: "its thread starts another, loads a native addon or walks a directory asynchronously" });
      return (worker.isSpoiled = true);
    }
    if (message.checkride) return Boolean((worker.coverage = message.checkride));
    // Version 3 sends its calls as bytes, beside the messages of tinypool.
    const call = message.type === "Buffer" ? deserialize(Buffer.from(message)) : message;
    const { t: kind, i: id, m: method, a: args } = call;
    if (kind !== "q") {
      worker.isSpoiled ||= Boolean(message.error);
      if (message.type === "testfileFinished" || "taskId" in message) {
        worker.isSpoiled ||= this.vitest.isCancelling;
        if (worker.files.size > 0) units.report({ ended: null });
        this.recording.push(this.record(worker));
      }
    } else if (method === "fetchWarmModules") {
      // With no modules handed over ahead, the worker asks for each that it loads.
      send({ t: "s", i: id, r: {} });
      return true;
    } else if (QUESTIONS.has(method)) {
      worker.questions.add(JSON.stringify([method, ...asIfFirst(method, args)]));
    } else if (EVENTS.has(method)) {
      const file = method === "onAfterSuiteRun" && typeof args[0].coverage === "string" && args[0].coverage;
      if (file) this.channel(dirname(file));
      worker.events.push({ method, args: serialize(args), coverage: file ? readFileSync(file) : undefined });
      for (const it of method === "onCollected" ? args[0] : []) worker.files.set(it.id, it);
    } else if (!ASIDES.has(method)) {
      worker.isSpoiled = true;
    }
    return false;
  }

  /** @param {Worker} worker */
  async record(worker) {
    const [file, another] = worker.files.values();
    const name = file && !another ? nameOf(file.projectName, file.filepath) : "";
    const unit = this.running.get(name);
    if (!unit || !hasPassed(this.vitest.state.idMap.get(file.id))) return;
    /** @type {Recorded} */
    const record = { source: unit.source, answers: [], texts: worker.coverage?.texts ?? [], events: worker.events };
    for (const question of worker.questions) {
      const answer = await this.answer(unit.spec.project, question);
      if (!answer) return;
      record.answers.push([question, answer.digest, answer.module && useOf(answer.module, worker.coverage)]);
    }
    const token = units.keep(record);
    [worker.events, worker.coverage] = [[], undefined];
    const blobs = record.answers.flatMap(([, , use]) => use?.token ?? []);
    if (token) this.recorded.push({ name, worker, token, blobs });
  }
}

/** @param {string} helper */
function preloading(helper) {
  return `--require=${fileURLToPath(new URL(helper, import.meta.url))}`;
}

/**
 * `undefined` if all of the module counts.
 * @param {Module} module
 * @param {Coverage | undefined} coverage
 * @returns {Use | undefined}
 */
function useOf(module, coverage) {
  const unentered = coverage?.modules[module.ofCode];
  const token = unentered && (module.token ??= units.keep(module.code));
  return token ? { token, ofRest: module.ofRest, unentered } : undefined;
}

/**
 * @param {string | undefined} project
 * @param {string} item
 */
function nameOf(project, item) {
  return JSON.stringify([project ?? "", item]);
}

/** @param {string} file */
function sourceOf(file) {
  try {
    return units.digest(readFileSync(file));
  } catch {
    return undefined;
  }
}

/**
 * The arguments of a question from a worker that has nothing cached, and sends no trace context.
 * @param {string} method
 * @param {any[]} args
 */
function asIfFirst(method, args) {
  if (method === "getSourceMap") return args.slice(0, 1);
  return method === "fetch" && args[3] ? [...args.slice(0, 3), { ...args[3], cached: false }] : args;
}

/**
 * @param {any} task
 * @returns {boolean}
 */
function hasPassed(task) {
  const state = task?.result?.state ?? task?.mode;
  return ["pass", "skip", "todo"].includes(state) && (state !== "pass" || (task.tasks ?? []).every(hasPassed));
}
