import { randomUUID } from 'node:crypto';
import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { LogLine } from '../../api/apps/logs.js';
import { cancelRun, type Run, startRun, watchRun } from '../../api/apps/runs.js';
import type { LogOutput } from '../../api/logs.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { note, printable } from '../output/style.js';
import { explainPlacement } from './explain.js';
import { LogReader, outputDrained } from './log-reader.js';
import { reconnecting } from './reconnect.js';
import { parseSubject } from './subject.js';

/** How long a cancelled process gets to say its last words, and an absent cell to hand over the last output. */
const LAST_OUTPUT_PATIENCE_MS = 12_000;
const TOLD_BY_THE_OUTCOME = /^(Exit status \d+\n$|failed-creating-process: )/;
/** A program that could not be started has no status, so it gets the one that a shell would give. */
const UNSTARTED: [reason: RegExp, status: number][] = [
  [/: no such (program|file)/, 127],
  [/: not an executable file/, 126],
];

function printOutput({ stream, source, data }: LogOutput): void {
  const bytes = Buffer.from(data, 'base64');
  // A build's chatter must not end up in `skep run app/report > file`.
  if (stream !== 'system') (stream === 'stdout' && source !== 'BUILD' ? process.stdout : process.stderr).write(bytes);
  else if (!TOLD_BY_THE_OUTCOME.test(bytes.toString())) note(printable(bytes.toString().trimEnd()));
}

/** Resolves to whether that was all the output. */
async function printAll(lines: AsyncIterable<LogLine>, whole: 'complete' | 'caught-up'): Promise<boolean> {
  let isAway = false;
  for await (const line of lines) {
    if (line.kind === 'output') printOutput(line);
    isAway ||= line.kind === 'cell-away';
    if (line.kind === whole) return whole === 'complete' || !isAway;
    await outputDrained();
  }
  return false;
}

async function awaitEnd(client: ApiClient, id: string): Promise<Run> {
  let waitingFor: string | undefined;
  for await (const run of reconnecting(() => client.lines(watchRun, { id }), { reached: true })) {
    if (run.endedAt) return run;
    const reason = run.state === 'waiting' ? run.reason : undefined;
    if (reason && reason !== waitingFor) note(`waiting for room: ${explainPlacement(reason)}`);
    else if (run.state === 'running' && waitingFor) note(`running on ${run.cellId}`);
    waitingFor = reason;
  }
  throw new Error(`the server has forgotten the run ${id}`);
}

/** Prints a run's output until it has ended and all of it is shown. */
async function follow(client: ApiClient, id: string): Promise<Run> {
  const reader = new LogReader(client, { run: id });
  const done = new AbortController();
  const { signal } = done;
  const following = printAll(reader.read({ follow: true, reached: true, quiet: true, signal }), 'complete').catch(
    () => false,
  );
  try {
    const run = await awaitEnd(client, id);
    // The end of the output may come after the exit code, and a cancelled process has yet to be stopped.
    const hasMore = run.cellId !== undefined && (run.exitCode !== undefined || run.state === 'cancelled');
    await Promise.race([following, sleep(hasMore ? LAST_OUTPUT_PATIENCE_MS : 0, undefined, { signal })]);
    done.abort();
    const isWhole = (await following) || (await printAll(reader.read({ follow: false, reached: true }), 'caught-up'));
    if (!isWhole) note(`the cell ${run.cellId} is not connected, so output may be missing`);
    return run;
  } finally {
    done.abort();
  }
}

/** Makes Ctrl-C, SIGTERM and a closed pipe cancel the run. Returns a way to ask which of them did. */
function cancelOnInterrupt(cancel: () => Promise<unknown>): () => NodeJS.Signals | undefined {
  let cause: NodeJS.Signals | undefined;
  function interrupt(signal: NodeJS.Signals): void {
    const leave = (): never => process.exit(128 + constants.signals[signal]);
    if (cause && signal !== 'SIGPIPE') leave();
    if (cause) return;
    cause = signal;
    if (signal !== 'SIGPIPE') note('cancelling the run');
    cancel().then(signal === 'SIGPIPE' ? leave : undefined, (error: Error) => {
      note(`the run may go on, since it could not be cancelled: ${error.message}`);
      leave();
    });
  }
  process.on('SIGINT', interrupt).on('SIGTERM', interrupt);
  process.stdout.removeAllListeners('error').on('error', () => interrupt('SIGPIPE'));
  return () => cause;
}

/** Runs a job or a command, and resolves to the status to exit with. */
export async function run(target: Target, subject: string | undefined, command: string[] | undefined): Promise<number> {
  const client = new ApiClient(target);
  const id = randomUUID();
  const started = client.call(startRun, { id, ...(subject === undefined ? {} : parseSubject(subject)), command });
  const interruption = cancelOnInterrupt(() => started.then(() => client.call(cancelRun, { id })));
  await started;
  let last = await follow(client, id);
  while (last.retriedAs) {
    note(`attempt ${last.attempt ?? 1} failed, so there will be another: ${printable(last.reason ?? '')}`);
    last = await follow(client, last.retriedAs);
  }
  const { state, exitCode, reason = '' } = last;
  const signal = interruption();
  if (state === 'cancelled' && signal) return 128 + constants.signals[signal];
  if (state === 'cancelled') throw new Error('the run was cancelled');
  if (state === 'succeeded') return 0;
  const unstarted = exitCode === undefined && UNSTARTED.find(([pattern]) => pattern.test(reason));
  if (unstarted) {
    note(printable(reason));
    return unstarted[1];
  }
  if (!exitCode) throw new Error(`the run failed: ${printable(reason)}`);
  if (!/^APP: Exited with status \d+$/.test(reason)) note(printable(reason));
  return exitCode;
}
