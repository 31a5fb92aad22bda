import { once } from 'node:events';
import { constants } from 'node:os';
import type { Duplex, Readable } from 'node:stream';
import { execInput, type ExecOutput, type ExecRequest } from '../../api/exec.js';
import { type Clock, sleep } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import { splitLines } from '../../platform/lines.js';
import type { Running } from '../container/running.js';
import type { Command, CommandSpec, Sandbox } from '../runtime/runtime.js';
import { send } from '../runtime/shim/proc.js';
import { deferred, within } from '../waiting.js';
import type { Caller } from './console.js';
import { type Session, startSession } from './session.js';

const HANG_UP_WAIT_MS = 2000;
/** A child that lives on may hold the pipes for ever. */
const QUIET_MS = 250;

function line(output: ExecOutput): string {
  return `${JSON.stringify(output)}\n`;
}

/** Runs a command in a container, for as long as the stream lasts. */
export async function serveExec(
  container: Running | undefined,
  request: ExecRequest,
  stream: Duplex,
  clock: Clock,
): Promise<void> {
  if (!container) return void stream.end(line({ kind: 'error', message: 'the instance is not running' }));
  const [path = '', ...args] = request.command;
  const spec = { ...container.surroundings, path, args, user: request.user ?? container.surroundings.user };
  // The caller has been told of an error.
  await runFor({ stream, terminal: request.terminal }, container.sandbox, spec, clock).catch(() => {});
}

/** The same for an interactive run, whose caller waits to hear that it starts. */
export function runAttached(caller: Caller, sandbox: Sandbox, spec: CommandSpec, clock: Clock): Promise<number> {
  caller.stream.write(line({ kind: 'started' }));
  return runFor(caller, sandbox, spec, clock);
}

async function runFor(
  { stream, terminal }: Caller,
  sandbox: Sandbox,
  spec: CommandSpec,
  clock: Clock,
): Promise<number> {
  let command: Command | undefined;
  try {
    const env = terminal ? new Map([...spec.env, ['TERM', terminal.name]]) : spec.env;
    command = await sandbox.prepareCommand({ ...spec, env, terminal: terminal !== undefined });
    const status = await relay(startSession(command.script, terminal), command, stream, clock);
    stream.end(line({ kind: 'exit', status }));
    return status;
  } catch (error) {
    stream.end(line({ kind: 'error', message: messageOf(error) }));
    throw error;
  } finally {
    command?.dispose();
  }
}

async function relay(session: Session, command: Command, stream: Duplex, clock: Clock): Promise<number> {
  const { child } = session;
  const exited = once(child, 'exit') as Promise<[number | null, NodeJS.Signals | null]>;
  const gone = deferred();
  // The flow of input ends only when the caller has gone.
  feed(session, stream).then(gone.resolve, () => gone.resolve());
  stream.once('close', gone.resolve);
  let chunks = 0;
  const forward = async (kind: 'stdout' | 'stderr', from: Readable): Promise<void> => {
    for await (const data of from as AsyncIterable<Buffer>) {
      await new Promise((resolve) => stream.write(line({ kind, data: data.toString('base64') }), resolve));
      chunks++;
    }
  };
  const forwarded = Promise.allSettled([forward('stdout', child.stdout), forward('stderr', child.stderr)]);
  try {
    if (!(await Promise.race([exited, gone.promise]))) {
      send(-child.pid!, 'SIGHUP');
      command.signal('SIGHUP');
      await sleep(clock, HANG_UP_WAIT_MS);
      if (child.exitCode === null && child.signalCode === null) send(-child.pid!, 'SIGKILL');
      command.signal('SIGKILL');
    }
    const [code, signal] = await exited;
    for (let seen = -1; !stream.destroyed && (seen !== chunks || stream.writableLength > 0);) {
      seen = chunks;
      if (await within(clock, QUIET_MS, forwarded)) break;
    }
    return code ?? 128 + constants.signals[signal!];
  } finally {
    for (const pipe of child.stdio) pipe?.destroy();
  }
}

async function feed(session: Session, stream: Duplex): Promise<void> {
  const { stdin } = session.child;
  for await (const text of splitLines(stream.iterator({ destroyOnReturn: false }))) {
    const input = execInput.parse(JSON.parse(text));
    if (input.kind === 'resize') await session.resize(input);
    else if (input.kind === 'stdin-end') stdin.end();
    else await new Promise((resolve) => stdin.write(Buffer.from(input.data, 'base64'), resolve));
  }
}
