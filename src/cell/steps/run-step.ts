import { IMAGE_ENTRYPOINT } from '../../model/conventions.js';
import type { Message } from '../../model/messages.js';
import { messageOf } from '../../platform/errors.js';
import type { Place } from '../action-tree.js';
import { formatDuration } from '../diego-format.js';
import { CellFault, type Exit, type OutputSink, type Process, type ProcessSpec } from '../runtime/runtime.js';
import { deferred, onAbort, within } from '../waiting.js';
import type { StepContext } from './context.js';
import { cancelled, failed, type Result, type Step } from './step.js';

const KILL_WAIT_MS = 1000;
/** Only a child that lives on and holds the pipes makes the wait for output last this long. */
const DRAIN_WAIT_MS = 250;

export function runStep(action: Message<'RunAction'>, place: Place, context: StepContext): Step {
  const { sandbox, clock } = context;
  const silent = action.suppressLogOutput || context.monitor !== undefined;
  const say = (line: string): void => (silent ? undefined : context.log.say(place.source, line));

  return async (signal, ready) => {
    const spec = specOf(action, place, context);
    if (!sandbox.hasProcess(spec.name)) {
      const prepared = signal.aborted ? undefined : await context.prepare();
      if (prepared?.failure) return prepared;
      if (signal.aborted) return cancelled();
    }
    if (context.console?.action === action) return runForCaller(spec, place, context, signal);
    let process: Process;
    try {
      process = await sandbox.start(spec);
    } catch (error) {
      context.noteError(error, 'cell');
      say(`failed-creating-process: ${messageOf(error)}`);
      return failed(messageOf(error), 'other');
    }
    ready();

    // Docker signals only an image's first process, whose workers may take a signal of their own for "drop your job".
    const to = action.path === IMAGE_ENTRYPOINT ? 'process' : 'group';
    const { exit, how } = await waitOrStop(process, to, signal, context);
    if (!exit) return failed('process did not exit', 'other');
    const memory = exit.outOfMemory && exit.status !== 0 ? ' (out of memory)' : '';
    const late =
      how === 'killed' ? ` (exceeded ${formatDuration(context.stop.timeoutMs)} graceful shutdown interval)` : '';
    const logged = within(clock, DRAIN_WAIT_MS, process.drained).then(() => {
      if (exit.status !== undefined) say(`Exit status ${exit.status}${memory}${late}`);
    });
    // What follows a success should follow it in the log too. A failure must not wait, or a replacement would.
    if (exit.status === 0 || context.monitor) await logged;
    else context.finishLater(logged);
    return how === 'by itself' ? resultOf(exit, memory, place, context) : cancelled(exit.status);
  };
}

/** The command has no shim, so it ends with its caller's connection or with the cell. */
async function runForCaller(
  spec: ProcessSpec,
  place: Place,
  context: StepContext,
  signal: AbortSignal,
): Promise<Result> {
  const { runAttached } = await import('../exec/serve-exec.js');
  const caller = await context.console!.awaitCaller(context.clock, signal);
  if (signal.aborted) return cancelled();
  if (!caller) return failed('its caller is not connected', 'user-facing');
  const unlink = onAbort(signal, () => caller.stream.destroy(new Error('the run was stopped')));
  try {
    const status = await runAttached(caller, context.sandbox, spec, context.clock);
    context.log.say(place.source, `Exit status ${status}`);
    return signal.aborted ? cancelled(status) : resultOf({ status }, '', place, context);
  } catch (error) {
    return failed(messageOf(error), 'other');
  } finally {
    unlink();
  }
}

export async function resumeOutput(action: Message<'RunAction'>, place: Place, context: StepContext): Promise<void> {
  // One that never started has no output.
  if (context.sandbox.hasProcess(place.path))
    await context.sandbox.start(specOf(action, place, context)).catch(() => {});
}

function resultOf({ status }: Exit, memory: string, { source }: Place, context: StepContext): Result {
  if (status === 0) return { exitCode: 0 };
  if (status !== undefined) return failed(`${source}: Exited with status ${status}${memory}`, 'user-facing', status);
  if (context.sandbox.interrupted) return cancelled();
  // Such a check says nothing about the instance. An action may well have killed its own shim.
  if (context.monitor) context.noteError(new CellFault('a shim was killed'), 'cell');
  return failed(`${source}: Ended with an unknown status, because its shim was killed`, 'user-facing');
}

async function waitOrStop(
  process: Process,
  to: 'group' | 'process',
  signal: AbortSignal,
  { clock, stop }: StepContext,
): Promise<{ exit: Exit | undefined; how: 'by itself' | 'stopped' | 'killed' }> {
  const aborted = deferred();
  const unlink = onAbort(signal, aborted.resolve);
  await Promise.race([process.exited, aborted.promise]);
  unlink();
  if (process.exit) return { exit: process.exit, how: 'by itself' };
  process.signal(stop.signal, to);
  const exit = await within(clock, stop.timeoutMs, process.exited);
  if (exit) return { exit, how: 'stopped' };
  process.signal('SIGKILL');
  return { exit: await within(clock, KILL_WAIT_MS, process.exited), how: 'killed' };
}

function specOf(action: Message<'RunAction'>, place: Place, context: StepContext): ProcessSpec {
  const own = action.env.map(({ name, value }): [string, string] => [name, value]);
  return {
    name: place.path,
    transient: context.monitor !== undefined,
    path: action.path,
    args: action.args,
    dir: action.dir,
    user: action.user,
    env: new Map([...context.env.before, ...own, ...context.env.after]),
    openFiles: action.resourceLimits?.nofile,
    output: sinkOf(action, place, context),
  };
}

function sinkOf(action: Message<'RunAction'>, { path, source }: Place, { log, monitor }: StepContext): OutputSink {
  if (!monitor && !action.suppressLogOutput) return log.sinkFor(path, source);
  const logged = monitor && !monitor.quiet ? log.sinkFor('monitor', source) : undefined;
  return {
    resumeAfter: {},
    write(stream, data, cursor) {
      monitor?.capture(data);
      return logged?.write(stream, data, cursor);
    },
    lost() {},
  };
}
