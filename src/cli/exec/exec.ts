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

async function printOutput(server: Duplex): Promise<number> {
  for await (const line of splitLines(server)) {
    const output = parseOutput(line);
    if (output?.kind === 'exit') return output.status;
    if (output?.kind === 'error') throw new Error(printable(output.message));
    if (output?.kind !== 'stdout' && output?.kind !== 'stderr') continue;
    if (!process[output.kind].write(Buffer.from(output.data, 'base64'))) await once(process[output.kind], 'drain');
  }
  throw new Error('lost the connection to the server, which ends the command');
}

/** Resolves to the command's status. */
export async function exec(target: Target, instance: string, command: string[], options: ExecOptions): Promise<number> {
  const { stdin, stdout } = process;
  const [, name = instance, index] = /^([^/]+\/[^/]+|[^/]+)\/(\d{1,9})$/.exec(instance) ?? [];
  const hasTerminal = options.tty ?? Boolean(stdin.isTTY && stdout.isTTY);
  const call: ExecCall = {
    name,
    index: index === undefined ? undefined : Number(index),
    command: command.length > 0 ? command : ['sh'],
    user: options.user,
    terminal: hasTerminal ? { ...terminalSize(), name: process.env.TERM ?? 'xterm' } : undefined,
  };
  const socket = await connect(target);
  const server = createWebSocketStream(socket).on('error', () => {});
  socket.send(JSON.stringify(call));

  const send = (input: ExecInput): boolean => server.write(`${JSON.stringify(input)}\n`);
  const isRaw = hasTerminal && stdin.isTTY;
  if (isRaw) enterRawMode();
  if (hasTerminal) stdout.on('resize', () => send({ kind: 'resize', ...terminalSize() }));
  stdin.on('data', (data: Buffer) => send({ kind: 'stdin', data: data.toString('base64') }) || stdin.pause());
  stdin.on('end', () => send({ kind: 'stdin-end' }));
  server.on('drain', () => stdin.resume());
  try {
    return await printOutput(server);
  } finally {
    if (isRaw) stdin.setRawMode(false);
    stdin.destroy();
    socket.terminate();
  }
}
