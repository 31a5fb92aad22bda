import { randomUUID } from 'node:crypto';
import { fstatSync } from 'node:fs';
import { constants } from 'node:os';
import { cancelRun, type Run, startRun, watchRun } from '../../api/apps/runs.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { causeOf, codeOf } from '../../platform/errors.js';
import { note, printable } from '../output/style.js';
import { reconnecting } from '../reconnect.js';
import { parseSubject } from '../subject.js';
import type { Attachment } from '../tunnels/attach.js';
import { explainPlacement } from './explain.js';
import { RunOutput } from './run-output.js';

/** A program that could not be started has no status, so it gets the one that a shell would give. */
const UNSTARTED: [reason: RegExp, status: number][] = [
  [/: no such (program|file)/, 127],
  [/: not an executable file/, 126],
];

async function awaitEnd(client: ApiClient, id: string, input?: Attachment): Promise<Run> {
  let waitingFor: string | undefined;
  for await (const run of reconnecting(() => client.lines(watchRun, { id }), { reached: true })) {
    if (run.endedAt) return run;
    if (run.state === 'running') input?.begin(id);
    const reason = run.state === 'waiting' ? run.reason : undefined;
    if (reason && reason !== waitingFor) note(`waiting for room: ${explainPlacement(reason)}`);
    else if (run.state === 'running' && waitingFor) note(`running on ${run.cellId}`);
    waitingFor = reason;
  }
  throw new Error(`the server has forgotten the run ${id}`);
}

/** Prints a run's output until it has ended and all of it is shown. */
async function follow(client: ApiClient, id: string, input?: Attachment): Promise<Run & { isWhole: boolean }> {
  const output = new RunOutput(client, id);
  try {
    const run = await awaitEnd(client, id, input);
    const fault = await input?.finish(run.exitCode !== undefined && run.state !== 'cancelled');
    if (fault) note(printable(fault));
    return { ...run, isWhole: (await output.finish(run)) && !fault };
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

/** It reads nothing, since the input may be meant for a loop around this command. */
function hasPipedInput(): boolean {
  const input = fstatSync(0);
  return input.isFIFO() || (input.isFile() && input.size > 0);
}

/** Runs a job or a command, and resolves to the status to exit with. */
export async function run(
  target: Target,
  subject: string | undefined,
  command: string[] | undefined,
  { interactive }: { interactive?: boolean } = {},
): Promise<number> {
  if (!interactive && hasPipedInput()) note('the run gets none of the piped input; -i passes it on');
  const input = interactive ? await (await import('../tunnels/attach.js')).Attachment.prepare(target) : undefined;
  const client = new ApiClient(target);
  const id = randomUUID();
  const started = client.call(startRun, {
    id,
    ...(subject === undefined ? {} : parseSubject(subject)),
    command,
    attached: true,
    interactive,
  });
  const interruption = cancelOnInterrupt(() => started.then(() => client.call(cancelRun, { id })));
  await started;
  let last = await follow(client, id, input);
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
