// Folders that outlive containers. Nothing here ever deletes one.
import { chmodSync, chownSync, lstatSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { listFiles, peek } from '../../platform/files.js';
import { runScript } from '../programs.js';
import { removeTree } from '../remove-tree.js';
import type { Owner, VolumeMount } from '../runtime/runtime.js';
import { deferred, onAbort } from '../waiting.js';
import { syncFileSystem } from './copy/disk.js';
import { folderNameOf, isEmpty, type VolumeFolders } from './folders.js';

/** Gives each volume to one container at a time, whatever the server orders: a restored store can be wrong. */
export class Volumes {
  /** From a volume's folder name to the key of the container that holds it. */
  readonly #holders = new Map<string, string>();
  #freed = deferred();

  onRelease = (): void => {};

  constructor(private readonly folders: VolumeFolders) {
    folders.undoHalfSwaps();
    for (const name of listFiles(folders.root)) {
      const holder = peek(this.#holderFile(name));
      if (holder) this.#holders.set(name, holder);
    }
  }

  holders(): string[] {
    return [...this.#holders.values()];
  }

  /** The key of the container that holds it. */
  holderOf(id: string): string | undefined {
    return this.#holders.get(folderNameOf(id));
  }

  /** Gives its data's folder, which is empty if it is new. */
  make(id: string): string {
    mkdirSync(this.folders.dataOf(id), { recursive: true, mode: 0o700 });
    chmodSync(this.folders.root, 0o711);
    return this.folders.dataOf(id);
  }

  /** Calls `act` at a moment when no container holds any of them. */
  async whenFree<Value>(ids: readonly string[], signal: AbortSignal, act: () => Value): Promise<Value> {
    while (ids.some((id) => this.holderOf(id))) await this.#nextRelease(signal);
    signal.throwIfAborted();
    return act();
  }

  /** Waits until all are free, and then takes them together, so that two containers cannot wait for each other. */
  async acquire(
    key: string,
    wanted: readonly { id: string; path: string }[],
    { signal, waiting }: { signal: AbortSignal; waiting(id: string): void },
  ): Promise<VolumeMount[]> {
    const isTaken = ({ id }: { id: string }): boolean => (this.#holders.get(folderNameOf(id)) ?? key) !== key;
    if (wanted.some(isTaken)) waiting(wanted.find(isTaken)!.id);
    while (wanted.some(isTaken)) await this.#nextRelease(signal);
    return wanted.map(({ id, path }) => {
      const [name, folder] = [folderNameOf(id), this.make(id)];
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
    if (!this.holders().includes(key)) return;
    for (const [name, holder] of this.#holders) {
      if (holder !== key) continue;
      rmSync(this.#holderFile(name), { force: true });
      this.#holders.delete(name);
    }
    this.#freed.resolve();
    this.#freed = deferred();
    this.onRelease();
  }

  async #nextRelease(signal: AbortSignal): Promise<void> {
    const aborted = deferred();
    await Promise.race([this.#freed.promise, aborted.promise]).finally(onAbort(signal, aborted.resolve));
    signal.throwIfAborted();
  }

  /** An image may hand its volume on to another of its users, so owners change only when the work's own user does. */
  async #give(id: string, owner: Owner, reach: 'by path' | 'by mount'): Promise<void> {
    const [home, data] = [this.folders.homeOf(id), this.folders.dataOf(id)];
    // What a container leaves, such as a set-user-id program, stays out of reach of the machine's users.
    chmodSync(home, reach === 'by path' ? 0o711 : 0o700);
    const description = this.folders.describe(id);
    const before = description?.owner;
    if (before?.uid === owner.uid && before.gid === owner.gid) return;
    if (before) await runScript('chown -RhP -- "$1" "$2"', [`${owner.uid}:${owner.gid}`, data]);
    else chownSync(data, owner.uid, owner.gid);
    this.folders.redescribe({ ...description, id, owner });
  }

  async #fill(id: string, make: (draft: string) => Promise<void>): Promise<void> {
    const [data, draft] = [this.folders.dataOf(id), join(this.folders.homeOf(id), 'draft')];
    const description = this.folders.describe(id)!;
    // If it began as the image's folder and is empty now, its holder emptied it.
    if (description.filled || !isEmpty(data)) return;
    await removeTree(draft);
    mkdirSync(draft);
    try {
      await make(draft);
      if (!isEmpty(draft)) await syncFileSystem(draft);
      // A rename is whole or not at all, and replaces no folder that has data. An operator may have put a disk there.
      const isPlain = lstatSync(data).isDirectory() && statSync(data).dev === statSync(draft).dev;
      if (isPlain) renameSync(draft, data);
      else await runScript('exec cp -anT -- "$1" "$2/."', [draft, data]);
    } finally {
      await removeTree(draft);
    }
    this.folders.redescribe({ ...description, filled: true });
  }

  #holderFile(name: string): string {
    return join(this.folders.root, name, 'holder');
  }
}
