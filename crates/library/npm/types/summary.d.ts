// `summary.json`. schema/checkride.summary.schema.json describes each field.

export interface Summary {
  schema_version: number;
  timestamp: string;
  /** Whether every check is ok. With `checks_run` 0, nothing was verified. */
  ok: boolean;
  checks_run: number;
  total_duration_ms: number;
  run: SummaryRun;
  git?: { head: string; dirty: boolean; base?: { ref: string; sha: string } };
  targets?: SummaryTarget[];
  checks: SummaryCheck[];
  digest?: string;
  delta?: SummaryDelta;
  unchecked?: string;
}

export interface SummaryRun {
  /** Whether flags narrowed the run, so that its green says nothing of the rest. */
  partial: boolean;
  only?: string[];
  skip?: string[];
  include?: string[];
  all?: boolean;
  changed?: boolean;
  static_only?: boolean;
  discover?: boolean;
  config?: string;
  defaults?: string;
  pins?: string;
  out?: string;
  shard?: string;
}

export interface SummaryTarget {
  name: string;
  pack: string;
  root: string;
  discovered?: boolean;
}

export interface SummaryCheck {
  name: string;
  target?: string;
  slot?: string;
  pack?: string;
  cwd?: string;
  adapter: string | null;
  description: string;
  /** Its verdict, after the baseline. True if it was skipped. */
  ok: boolean;
  skipped?: boolean;
  reason?: string;
  exit_code: number | null;
  duration_ms: number;
  output_file: string | null;
  origin?: string;
  detected_by?: string;
  argv?: string[];
  pin_source?: string;
  tool_version?: string;
  toolchain_version?: string;
  narrowed?: { units: string[]; total: number };
  baselined?: number;
  new_count?: number;
  new?: string[];
  baseline_captured_with?: {
    pin_source: string;
    tool_version?: string;
    toolchain_version?: string;
  };
  cached?: boolean;
  cache?: { key?: string; reason?: string };
  units?: { total: number; ran: number };
  flaky?: string[];
}

export interface SummaryDelta {
  new: number;
  changed: number;
  flaky: number;
  still_failing: number;
  fixed: number;
  unchecked: number;
  removed: number;
  failures: { check: string; change: string; id: string; headline: string; detail?: string }[];
}
