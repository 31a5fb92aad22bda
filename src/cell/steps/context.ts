import type { Clock } from '../../platform/clock.js';
import type { Console } from '../exec/console.js';
import type { Pauses } from '../pause.js';
import type { OutputSink, Sandbox } from '../runtime/runtime.js';
import type { Fetched, Transfers } from '../transfer/transfers.js';
import type { Result } from './step.js';

/** Which steps have begun and ended, by their path in the tree. It is what lets a restarted cell carry on. */
export interface Progress {
  beganAtMs(path: string): number | undefined;
  resultOf(path: string): Result | undefined;
  begin(path: string): void;
  end(path: string, result: Result): void;
}

export interface StepLog {
  /** One line of skep's own. */
  say(source: string, line: string): void;
  sinkFor(process: string, source: string): OutputSink;
}

/** What the steps of one container share. */
export interface StepContext {
  sandbox: Sandbox;
  pauses: Pauses;
  progress: Progress;
  log: StepLog;
  transfers: Transfers;
  /** Set for work that runs the folder which its build left. */
  fetchBuilt?: (signal: AbortSignal) => Promise<Fetched>;
  clock: Clock;
  /** A run action's own variables go between these two. */
  env: { before: [string, string][]; after: [string, string][] };
  stop: { signal: NodeJS.Signals; timeoutMs: number };
  /** Set for an interactive run. */
  console?: Console;
  /** What an archive may unpack to. */
  diskBytes: number | undefined;
  /** Only raw work's transfers present the cell's client certificate. */
  isRaw: boolean;
  /** Must succeed before any process starts. */
  prepare(): Promise<Result>;
  /** Told of each error that may be the cell's rather than the work's, and whether it came from inside the sandbox. */
  noteError(error: unknown, where: 'cell' | 'sandbox'): void;
  /** Work that a step leaves behind, and that the container waits for before it completes. */
  finishLater(work: Promise<unknown>): void;
  /** Set in a run of `monitor`, which is repeated rather than resumed. `quiet` keeps its output out of the log. */
  monitor?: { capture(data: Buffer): void; quiet: boolean };
}
