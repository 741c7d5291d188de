import type { SummaryCheck } from "./summary.js";

/** One thing that a tool reported. A check's `ok` is the verdict, and its raw output the authority. */
export interface Finding {
  /** From the repo root; absolute if outside it; empty if the tool named no file. */
  file: string;
  /** From 1. */
  line?: number;
  /** From 1. */
  column?: number;
  /** A rule's id or a test's name. Empty if the tool has none. */
  rule: string;
  message: string;
  /** The tool's own word for it. */
  severity?: string;
  /** Whether it can fail its check. The baseline may still grandfather it. */
  gates: boolean;
}

export interface ParseOptions {
  /** Absolute paths below this become relative to it. */
  repoRoot?: string;
  /** The directory that relative paths in the output start from, itself from the repo root. */
  root?: string;
  /** The tool's command, whose flags can decide which findings gate. By default, the adapter's. */
  argv?: readonly string[];
}

export function isParseable(adapter: string): boolean;

/**
 * The findings in what an adapter's tool printed. Null if it cannot be read as findings. An empty
 * list is no verdict: a tool that prints free text has one even for a crash's output.
 */
export function parseFindings(
  adapter: string,
  raw: string,
  options?: ParseOptions,
): Finding[] | null;

/**
 * The findings of one check of a run, from its raw files in `runDir`. Null if it was skipped, has
 * no parser, or is red with no finding to show for it. Pass a run's `out` as `runDir`, and its
 * `root` as `repoRoot`.
 */
export function findingsFor(
  check: SummaryCheck,
  runDir: string,
  options?: { repoRoot?: string },
): Finding[] | null;
