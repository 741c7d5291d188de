// Each option is the command's flag of that name, in camel case. Where the command would exit 2
// with no answer, a function throws or rejects with its message.

import type { Summary, SummaryTarget } from "./summary.js";

export type * from "./summary.js";

export interface Place {
  /** Where the command starts. By default, where this process is. */
  cwd?: string;
  /** In place of this process's environment. */
  env?: Record<string, string | undefined>;
}

export interface ConfigOptions extends Place {
  config?: string;
}

export interface ResolveOptions extends ConfigOptions {
  defaults?: string;
  pins?: string;
  discover?: boolean;
  staticOnly?: boolean;
}

export interface Selection {
  only?: readonly string[];
  skip?: readonly string[];
  include?: readonly string[];
  all?: boolean;
}

export interface RunOptions extends ResolveOptions, Selection {
  changed?: boolean;
  base?: string;
  bail?: boolean;
  /** Makes the exit code 2 if no check ran. Use it wherever the result gates something. */
  strict?: boolean;
  digest?: boolean;
  delta?: boolean;
  noCache?: boolean;
  concurrency?: number;
  out?: string;
  /** Stops the checks, and rejects. */
  signal?: AbortSignal;
}

export interface RunResult {
  /** 0 green, 1 red, or 2 if a strict run ran no check. */
  exitCode: number;
  summary: Summary;
  /** Its warnings. */
  stderr: string;
  /** The repo's root, which paths in the summary start from. Absolute, and may be above `cwd`. */
  root: string;
  /** The output directory, which holds the tools' raw output. Absolute. */
  out: string;
}

export interface InitOptions extends Place {
  baseline?: boolean;
  add?: readonly string[];
  harness?: readonly string[];
  hook?: readonly string[];
  noHook?: boolean;
  force?: boolean;
  dryRun?: boolean;
  lang?: string;
  shape?: string;
  name?: string;
  scope?: string;
  module?: string;
  license?: string;
  author?: string;
}

/** What `checkride init --json` prints. */
export interface InitResult {
  shape: string | null;
  dry_run: boolean;
  files: { path: string; is_new: boolean }[];
  targets: SummaryTarget[];
  checks: {
    name: string;
    adapter: string;
    standing: string;
    findings: number;
    detail: string | null;
  }[];
  green: boolean | null;
  notes: string[];
  next_steps: string[];
}

export interface DoctorResult {
  exitCode: number;
  /** What `checkride doctor --json` prints. */
  report: {
    ok: boolean;
    platform: { os: string; arch: string };
    packageManager: string;
    mode: string;
    pack?: string;
    targets?: SummaryTarget[];
    checks: DoctorRow[];
  };
}

export interface DoctorRow {
  name: string;
  category: string;
  required: boolean;
  status: string;
  found: string | null;
  expected: string | null;
  hint: string | null;
}

export interface FixResult {
  /** 1 if a fixer failed. */
  exitCode: number;
  stdout: string;
  stderr: string;
}

/** schema/checkride.config.schema.json describes each key. */
export type Config = Record<string, unknown>;

export interface ResolvedCheck {
  /** `lint`, or `api:lint` for a target's. */
  name: string;
  slot: string;
  target: string | null;
  adapter: string | null;
  optIn: boolean;
  /** Why it would be skipped, if it would. */
  skip: string | null;
}

export interface Slot {
  name: string;
  optIn: boolean;
  perTarget: boolean;
}

export interface Adapter {
  name: string;
  slot: string;
  pack: string;
  description: string;
  /** The executable that it starts, if any. */
  tool: string | null;
}

export interface Pack {
  name: string;
  /** The files that mark a directory as its own. `*` starts an ending. */
  markers: readonly string[];
}

export interface Tool {
  name: string;
  pack: string;
  /** Its keys in mise's `[tools]`, the recommended one first. */
  mise: readonly string[];
}

export const SLOTS: readonly Slot[];
export const ADAPTERS: readonly Adapter[];
export const PACKS: readonly Pack[];
export const TOOLS: readonly Tool[];
export const SCHEMA_VERSION: number;
export const DEFAULT_TIMEOUT_SECONDS: number;

/** Runs the checks. A red run resolves too: read its `exitCode`. */
export function runChecks(options?: RunOptions): Promise<RunResult>;

/** Gives the repo a green gate or, where there is no project, scaffolds one. */
export function runInit(options?: InitOptions): Promise<InitResult>;

/** Looks at whether this machine and checkout can run each selected check. */
export function runDoctor(options?: ResolveOptions & Selection): Promise<DoctorResult>;

/** Runs each selected check's fixer. */
export function runFix(options?: ConfigOptions & Selection): Promise<FixResult>;

/** The config, validated and with its presets merged in, or null. A string is `cwd`. */
export function loadConfig(options?: string | ConfigOptions): Config | null;

/** Every check that a name can select, opt-in and disabled ones too. */
export function resolveChecks(options?: ResolveOptions): ResolvedCheck[];

/** Those that the selection picks, with what they need, in scheduling order. */
export function selectChecks(options?: ResolveOptions & Selection): ResolvedCheck[];
