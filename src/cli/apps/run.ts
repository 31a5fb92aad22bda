import { randomUUID } from 'node:crypto';
import { constants } from 'node:os';
import { cancelRun, type Run, startRun, watchRun } from '../../api/apps/runs.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { causeOf, codeOf } from '../../platform/errors.js';
import { note, printable } from '../output/style.js';
import { explainPlacement } from './explain.js';
import { reconnecting } from './reconnect.js';
import { RunOutput } from './run-output.js';
import { parseSubject } from './subject.js';

/** A program that could not be started has no status, so it gets the one that a shell would give. */
const UNSTARTED: [reason: RegExp, status: number][] = [
  [/: no such (program|file)/, 127],
  [/: not an executable file/, 126],
];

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
async function follow(client: ApiClient, id: string): Promise<Run & { isWhole: boolean }> {
  const output = new RunOutput(client, id);
  try {
    const run = await awaitEnd(client, id);
    return { ...run, isWhole: await output.finish(run) };
  } finally {
    output.close();
  }
}

/** Makes Ctrl-C, SIGTERM and output that cannot be written cancel the run. Returns a way to ask which signal did. */
function cancelOnInterrupt(cancel: () => Promise<unknown>): () => NodeJS.Signals | undefined {
  let cause: NodeJS.Signals | undefined;
  function interrupt(signal: NodeJS.Signals, status = 128 + constants.signals[signal]): void {
    const leave = (): never => process.exit(status);
    if (cause && signal !== 'SIGPIPE') leave();
    if (cause) return;
    cause = signal;
    if (signal !== 'SIGPIPE') note('cancelling the run');
    cancel().then(signal === 'SIGPIPE' ? leave : undefined, (error: Error) => {
      note(`the run may go on, since it could not be cancelled: ${error.message}`);
      leave();
    });
  }
  function cannotWrite(error: unknown): void {
    if (cause || codeOf(error) === 'EPIPE') return interrupt('SIGPIPE');
    interrupt('SIGPIPE', 1);
    note(`cannot write the output: ${causeOf(error)}. The run is cancelled.`);
  }
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => interrupt(signal));
  for (const stream of [process.stdout, process.stderr]) stream.removeAllListeners('error').on('error', cannotWrite);
  return () => cause;
}

/** Runs a job or a command, and resolves to the status to exit with. */
export async function run(target: Target, subject: string | undefined, command: string[] | undefined): Promise<number> {
  const client = new ApiClient(target);
  const id = randomUUID();
  const started = client.call(startRun, {
    id,
    ...(subject === undefined ? {} : parseSubject(subject)),
    command,
    attached: true,
  });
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
  if (state === 'succeeded' && last.isWhole) return 0;
  if (state === 'succeeded') throw new Error('the run succeeded, but its output is not complete');
  const unstarted = exitCode === undefined && UNSTARTED.find(([pattern]) => pattern.test(reason));
  if (unstarted) {
    note(printable(reason));
    return unstarted[1];
  }
  if (!exitCode) throw new Error(`the run failed: ${printable(reason)}`);
  if (!/^APP: Exited with status \d+$/.test(reason)) note(printable(reason));
  return exitCode;
}
