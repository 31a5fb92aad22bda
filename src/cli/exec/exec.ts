import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import type { Duplex } from 'node:stream';
import { createWebSocketStream } from 'ws';
import type { ExecCall, ExecInput, ExecOutput, TerminalSize } from '../../api/exec.js';
import type { Target } from '../../client/target.js';
import { splitLines } from '../../platform/lines.js';
import { printable } from '../output/style.js';
import { connect } from './connect.js';

export interface ExecOptions {
  tty?: boolean;
  user?: string;
}

function terminalSize(): TerminalSize {
  return { rows: process.stdout.rows || 24, columns: process.stdout.columns || 80 };
}

function enterRawMode(): void {
  process.stdin.setRawMode(true);
  // Node leaves the translation of output on, which the far terminal has done already. Leaving raw mode undoes this too.
  spawnSync('stty', ['-opost'], { stdio: ['inherit', 'ignore', 'ignore'] });
}

function parseOutput(line: string): ExecOutput | undefined {
  try {
    return JSON.parse(line) as ExecOutput;
  } catch {
    // A line that the cell broke off. The server's error follows.
    return undefined;
  }
}

/** Up to the command's `exit`. It throws if that never comes. */
export async function* outputsOf(server: Duplex): AsyncGenerator<ExecOutput, void> {
  for await (const line of splitLines(server)) {
    const output = parseOutput(line);
    if (output?.kind === 'error') throw new Error(printable(output.message));
    if (output) yield output;
    if (output?.kind === 'exit') return;
  }
  throw new Error('lost the connection to the server, which ends the command');
}

/** Resolves to the command's status. */
export async function printOutput(outputs: AsyncIterable<ExecOutput>): Promise<number> {
  let status = 0;
  for await (const output of outputs) {
    if (output.kind === 'exit') status = output.status;
    if (output.kind !== 'stdout' && output.kind !== 'stderr') continue;
    if (!process[output.kind].write(Buffer.from(output.data, 'base64'))) await once(process[output.kind], 'drain');
  }
  return status;
}

/** `APP[/SERVICE[/INDEX]]`, or a process guid. */
export function parseInstance(instance: string): Pick<ExecCall, 'name' | 'index'> {
  const [, name = instance, index] = /^([^/]+\/[^/]+|[^/]+)\/(\d{1,9})$/.exec(instance) ?? [];
  return { name, index: index === undefined ? undefined : Number(index) };
}

export function terminalFor(isWanted = Boolean(process.stdin.isTTY && process.stdout.isTTY)): ExecCall['terminal'] {
  return isWanted ? { ...terminalSize(), name: process.env.TERM ?? 'xterm' } : undefined;
}

/** Sends this process's input on, until the function that it returns is called. */
export function passInput(server: Duplex, hasTerminal: boolean): () => void {
  const { stdin, stdout } = process;
  const send = (input: ExecInput): boolean => server.write(`${JSON.stringify(input)}\n`);
  const isRaw = hasTerminal && stdin.isTTY;
  if (isRaw) enterRawMode();
  if (hasTerminal) stdout.on('resize', () => send({ kind: 'resize', ...terminalSize() }));
  stdin.on('data', (data: Buffer) => send({ kind: 'stdin', data: data.toString('base64') }) || stdin.pause());
  stdin.on('end', () => send({ kind: 'stdin-end' }));
  server.on('drain', () => stdin.resume());
  return () => {
    if (isRaw) stdin.setRawMode(false);
    stdin.destroy();
  };
}

/** Resolves to the command's status. */
export async function exec(target: Target, instance: string, command: string[], options: ExecOptions): Promise<number> {
  const call: ExecCall = {
    ...parseInstance(instance),
    command: command.length > 0 ? command : ['sh'],
    user: options.user,
    terminal: terminalFor(options.tty),
  };
  const socket = await connect(target);
  const server = createWebSocketStream(socket).on('error', () => {});
  socket.send(JSON.stringify(call));
  const release = passInput(server, call.terminal !== undefined);
  try {
    return await printOutput(outputsOf(server));
  } finally {
    release();
    socket.terminate();
  }
}
