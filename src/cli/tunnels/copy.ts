import { once } from 'node:events';
import { mkdtempSync, realpathSync, rmSync, statSync } from 'node:fs';
import { constants } from 'node:os';
import { basename, dirname, join, posix, resolve } from 'node:path';
import type { Duplex } from 'node:stream';
import type { ExecInput } from '../../api/exec.js';
import { formatBytes } from '../../api/format.js';
import type { Target } from '../../client/target.js';
import { causeOf } from '../../platform/errors.js';
import { outputsOf, parseInstance } from '../exec/exec.js';
import { print, printable } from '../output/style.js';
import { UsageError } from '../usage-error.js';
import { checkReadable, pack, receive } from './local-files.js';
import { openTunnel } from './open.js';

const MAX_COMPLAINT_CHARACTERS = 2000;

/** A local path with a colon begins with `/` or `.`. */
function parseRemote(operand: string): { instance: string; path: string } | undefined {
  const [, instance, path] = /^([^./:][^:]*):(.*)$/s.exec(operand) ?? [];
  return instance === undefined ? undefined : { instance, path: path || '.' };
}

/** As in `cp -r`: `folder/.` stands for what the folder holds. */
const meansContents = (path: string): boolean => /(^|\/)\.\.?\/*$/.test(path);

/** What the far command prints. It throws that command's complaint if it fails. */
async function* stdoutOf(tunnel: Duplex, instance: string): AsyncGenerator<Buffer> {
  let complaint = '';
  for await (const output of outputsOf(tunnel)) {
    if (output.kind === 'stdout') yield Buffer.from(output.data, 'base64');
    if (output.kind === 'stderr' && complaint.length < MAX_COMPLAINT_CHARACTERS)
      complaint += Buffer.from(output.data, 'base64').toString();
    if (output.kind !== 'exit' || output.status === 0) continue;
    const lines = complaint.slice(0, MAX_COMPLAINT_CHARACTERS).trim().split('\n').map(printable);
    const advice = complaint.includes('Permission denied') ? '\n--user names another user, such as root.' : '';
    throw new Error(`${instance}: ${lines.join('\n') || `the copy ended with status ${output.status}`}${advice}`);
  }
}

async function copyIn(source: string, path: string, open: () => Promise<Duplex>, instance: string): Promise<number> {
  let real: string;
  try {
    real = realpathSync(source);
    if (!statSync(real).isFile() && !statSync(real).isDirectory()) throw new Error('it is neither a file nor a folder');
  } catch (cause) {
    throw new Error(`cannot read ${source}: ${causeOf(cause)}`, { cause });
  }
  checkReadable(source);
  const tunnel = await open();
  const printed = stdoutOf(tunnel, instance);
  const there = String((await printed.next()).value).trim();
  if (there === 'file' && statSync(real).isDirectory()) {
    tunnel.destroy();
    throw new Error(`cannot replace the file ${instance}:${path} with a folder`);
  }
  const name =
    there !== 'folder' ? posix.basename(path) : meansContents(source) ? undefined : basename(resolve(source));
  let bytes = 0;
  const send = (input: ExecInput): boolean => tunnel.write(`${JSON.stringify(input)}\n`);
  const sending = async (): Promise<void> => {
    for await (const data of pack(real, name, (size) => (bytes += size))) {
      if (!send({ kind: 'stdin', data: data.toString('base64') })) await once(tunnel, 'drain');
    }
    send({ kind: 'stdin-end' });
  };
  sending().catch((error: Error) => tunnel.destroy(error));
  while (!(await printed.next()).done);
  return bytes;
}

async function copyOut(
  path: string,
  destination: string,
  open: () => Promise<Duplex>,
  instance: string,
): Promise<number> {
  const found = statSync(destination, { throwIfNoEntry: false });
  if (found && !found.isDirectory() && !found.isFile())
    throw new Error(`${destination} is neither a file nor a folder`);
  const folder = found?.isDirectory() || destination.endsWith('/') ? destination : dirname(destination);
  const name = folder !== destination ? basename(destination) : meansContents(path) ? undefined : posix.basename(path);
  let staging: string;
  try {
    staging = mkdtempSync(join(folder, '.skep-cp-'));
  } catch (cause) {
    throw new Error(`cannot write in the folder ${folder}: ${causeOf(cause)}`, { cause });
  }
  process.on('exit', () => rmSync(staging, { recursive: true, force: true }));
  for (const signal of ['SIGINT', 'SIGTERM'] as const)
    process.on(signal, () => process.exit(128 + constants.signals[signal]));
  return receive(stdoutOf(await open(), instance), { staging, folder, name });
}

export async function copy(
  target: Target,
  source: string,
  destination: string,
  { user }: { user?: string },
): Promise<void> {
  const [from, to] = [parseRemote(source), parseRemote(destination)];
  const remote = from ?? to;
  if (!remote || (from && to))
    throw new UsageError('write one side as APP/SERVICE:PATH, and the other as a path on this machine, such as ./file');
  const { instance, path } = remote;
  if ([source, destination].includes('-')) {
    const command = from ? 'cat PATH' : "sh -c 'cat >PATH'";
    throw new UsageError(`for a pipe, use: skep exec ${instance} -- ${command}. A file named - is ./-`);
  }
  const direction = from ? 'out' : 'in';
  const open = (): Promise<Duplex> =>
    openTunnel(target, { kind: 'copy', ...parseInstance(instance), direction, path, user });
  const bytes = await (from ? copyOut(path, destination, open, instance) : copyIn(source, path, open, instance));
  print(`Copied ${formatBytes(bytes)} to ${destination}`);
}
