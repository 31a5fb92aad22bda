import { readdir, readlink } from 'node:fs/promises';
import { type Listener, listenersAround } from '../../../platform/listening.js';

async function openedBy(pid: number): Promise<string[]> {
  const files = await readdir(`/proc/${pid}/fd`).catch(() => []);
  return Promise.all(files.map((file) => readlink(`/proc/${pid}/fd/${file}`).catch(() => '')));
}

/** Those of the machine's listening sockets that these processes hold. */
export async function listenersOf(pids: readonly number[]): Promise<Listener[]> {
  const opened = new Set((await Promise.all(pids.map(openedBy))).flat());
  return (await listenersAround('self')).filter(({ inode }) => opened.has(`socket:[${inode}]`));
}
