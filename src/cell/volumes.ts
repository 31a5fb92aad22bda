// Folders that outlive containers. Nothing here ever deletes one.
import { createHash } from 'node:crypto';
import {
  chmodSync,
  chownSync,
  lstatSync,
  mkdirSync,
  opendirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../platform/errors.js';
import { replaceFileDurably } from '../platform/files.js';
import { runScript } from './programs.js';
import { removeTree } from './remove-tree.js';
import type { Owner, VolumeMount } from './runtime/runtime.js';
import { peek } from './runtime/shim/proc.js';
import { listFiles } from './runtime/shim/spool.js';
import { deferred, onAbort } from './waiting.js';

interface Description {
  id: string;
  /** Who the last holder ran as, in the machine's ids. */
  owner: Owner;
  /** It began as a copy of an image's folder. If it is empty now, its holder emptied it. */
  filled?: true;
}

/** Readable, for whoever backs it up, and still different for every id. */
function folderNameOf(id: string): string {
  const hash = createHash('sha256').update(id).digest('hex').slice(0, 12);
  return `${id.replace(/[^A-Za-z0-9]+/g, '-').slice(0, 100)}.${hash}`;
}

/** Gives each volume to one container at a time, whatever the server orders: a restored store can be wrong. */
export class Volumes {
  /** From a volume's folder name to the key of the container that holds it. */
  readonly #holders = new Map<string, string>();
  #freed = deferred();

  constructor(private readonly folder: string) {
    for (const name of listFiles(folder)) {
      const holder = peek(this.#holderFile(name));
      if (holder) this.#holders.set(name, holder);
    }
  }

  holders(): string[] {
    return [...this.#holders.values()];
  }

  /** Waits until all are free, and then takes them together, so that two containers cannot wait for each other. */
  async acquire(
    key: string,
    wanted: readonly { id: string; path: string }[],
    { signal, waiting }: { signal: AbortSignal; waiting(id: string): void },
  ): Promise<VolumeMount[]> {
    const isTaken = ({ id }: { id: string }): boolean => (this.#holders.get(folderNameOf(id)) ?? key) !== key;
    if (wanted.some(isTaken)) waiting(wanted.find(isTaken)!.id);
    while (wanted.some(isTaken)) {
      const aborted = deferred();
      await Promise.race([this.#freed.promise, aborted.promise]).finally(onAbort(signal, aborted.resolve));
      signal.throwIfAborted();
    }
    return wanted.map(({ id, path }) => {
      const name = folderNameOf(id);
      const folder = join(this.folder, name, 'data');
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      chmodSync(this.folder, 0o711);
      this.#holders.set(name, key);
      // Not synced: after a power cut nothing runs that could hold it.
      writeFileSync(this.#holderFile(name), key, { mode: 0o600 });
      return {
        folder,
        to: path,
        giveTo: (owner, reach) => this.#give(id, owner, reach),
        fillIfNew: (make) => this.#fill(id, make),
      };
    });
  }

  /** Only once nothing of that container runs. */
  release(key: string): void {
    for (const [name, holder] of this.#holders) {
      if (holder !== key) continue;
      rmSync(this.#holderFile(name), { force: true });
      this.#holders.delete(name);
      this.#freed.resolve();
      this.#freed = deferred();
    }
  }

  /** An image may hand its volume on to another of its users, so owners change only when the work's own user does. */
  async #give(id: string, owner: Owner, reach: 'by path' | 'by mount'): Promise<void> {
    const home = join(this.folder, folderNameOf(id));
    const [file, data] = [join(home, 'volume.json'), join(home, 'data')];
    // What a container leaves, such as a set-user-id program, stays out of reach of the machine's users.
    chmodSync(home, reach === 'by path' ? 0o711 : 0o700);
    const description = readDescription(file);
    const before = description?.owner;
    if (before?.uid === owner.uid && before.gid === owner.gid) return;
    if (before) await runScript('chown -RhP -- "$1" "$2"', [`${owner.uid}:${owner.gid}`, data]);
    else chownSync(data, owner.uid, owner.gid);
    writeDescription(file, { ...description, id, owner });
  }

  async #fill(id: string, make: (draft: string) => Promise<void>): Promise<void> {
    const home = join(this.folder, folderNameOf(id));
    const [file, data, draft] = [join(home, 'volume.json'), join(home, 'data'), join(home, 'draft')];
    const description = readDescription(file)!;
    if (description.filled || !isEmpty(data)) return;
    await removeTree(draft);
    mkdirSync(draft);
    try {
      await make(draft);
      if (!isEmpty(draft)) await runScript('exec sync -f "$1"', [draft]);
      // A rename is whole or not at all, and replaces no folder that has data. An operator may have put a disk there.
      const isPlain = lstatSync(data).isDirectory() && statSync(data).dev === statSync(draft).dev;
      if (isPlain) renameSync(draft, data);
      else await runScript('exec cp -anT -- "$1" "$2/."', [draft, data]);
    } finally {
      await removeTree(draft);
    }
    writeDescription(file, { ...description, filled: true });
  }

  #holderFile(name: string): string {
    return join(this.folder, name, 'holder');
  }
}

function isEmpty(folder: string): boolean {
  const entries = opendirSync(folder);
  try {
    return entries.readSync() === null;
  } finally {
    entries.closeSync();
  }
}

function writeDescription(file: string, description: Description): void {
  replaceFileDurably(file, `${JSON.stringify(description)}\n`);
}

function readDescription(file: string): Description | undefined {
  try {
    return JSON.parse(readFileSync(file, 'utf8')) as Description;
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}
