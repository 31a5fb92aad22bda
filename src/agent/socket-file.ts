import { once } from 'node:events';
import { chmodSync, lstatSync, mkdirSync, rmSync } from 'node:fs';
import { connect, type Server } from 'node:net';
import { dirname } from 'node:path';
import { isMainThread } from 'node:worker_threads';
import { causeOf, codeOf } from '../platform/errors.js';

/** Less one for the closing zero. Node would cut a longer path short without a word, and use what is left. */
const MAX_PATH_BYTES = (process.platform === 'linux' ? 108 : 104) - 1;

export function socketPathFault(path: string): string | undefined {
  if (path === '') return 'the path is empty';
  const bytes = Buffer.byteLength(path);
  return bytes > MAX_PATH_BYTES ? `a socket's path may have ${MAX_PATH_BYTES} bytes, and this has ${bytes}` : undefined;
}

async function removeIfStale(path: string): Promise<void> {
  const file = lstatSync(path, { throwIfNoEntry: false });
  if (!file) return;
  if (!file.isSocket()) throw new Error('a file that is not a socket is in the way');
  const probe = connect({ path });
  try {
    await once(probe, 'connect');
  } catch (error) {
    if (codeOf(error) === 'ECONNREFUSED' || codeOf(error) === 'ENOENT') return rmSync(path, { force: true });
    // EAGAIN: it lives, but its queue of connections is full.
    if (codeOf(error) !== 'EAGAIN') throw error;
  } finally {
    probe.destroy();
  }
  throw new Error('it is in use by a process that is still running');
}

/** Others must not be able to connect even before the mode is set. The socket is bound before `listen` returns. */
function bindClosedToOthers(server: Server, path: string): void {
  const umask = isMainThread ? process.umask(0o022) : undefined;
  try {
    if (umask !== undefined) process.umask(umask | 0o002);
    server.listen({ path, exclusive: true });
  } finally {
    if (umask !== undefined) process.umask(umask);
  }
}

/** Listens on a socket that only its owner and group can open. It replaces a stale socket, and nothing else. */
export async function listenOnSocket(server: Server, path: string): Promise<void> {
  try {
    const fault = socketPathFault(path);
    if (fault) throw new Error(fault);
    mkdirSync(dirname(path), { recursive: true, mode: 0o711 });
    await removeIfStale(path);
    bindClosedToOthers(server, path);
    await once(server, 'listening');
    chmodSync(path, 0o660);
  } catch (cause) {
    server.close();
    const why = codeOf(cause) === 'EADDRINUSE' ? 'another process has just taken it' : causeOf(cause);
    throw new Error(`cannot serve the agent socket ${path}: ${why}`, { cause });
  }
}
