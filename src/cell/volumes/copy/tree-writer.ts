// Applies a reader's changes to a folder that nothing else uses.
import { randomUUID } from 'node:crypto';
import {
  chmodSync,
  closeSync,
  constants,
  ftruncateSync,
  lchownSync,
  linkSync,
  lstatSync,
  lutimesSync,
  mkdirSync,
  openSync,
  realpathSync,
  renameSync,
  symlinkSync,
  write,
} from 'node:fs';
import { copyFile, readdir, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { causeOf, codeOf } from '../../../platform/errors.js';
import { runScript } from '../../programs.js';
import { bytesOf, shown, type TreeChange } from './changes.js';
import { setXattrs, xattrEntry } from './xattrs.js';

const MAX_WAITING_XATTR_BYTES = 1024 * 1024;

const writeAt = promisify(write);
const isRoot = (): boolean => process.getuid!() === 0;

/** It syncs nothing. A cell that is not root owns all that it writes. */
export class TreeWriter {
  readonly #root: string;
  #open: { descriptor: number; path: string } | undefined;
  #xattrs = '';

  constructor(private readonly folder: string) {
    this.#root = realpathSync.native(folder, 'latin1');
  }

  async apply(change: TreeChange): Promise<void> {
    if (change.kind !== 'data') this.close();
    if (this.#xattrs.length > (change.kind === 'end' ? 0 : MAX_WAITING_XATTR_BYTES)) {
      await setXattrs(this.#xattrs);
      this.#xattrs = '';
    }
    if (change.kind === 'end') return;
    try {
      await (change.kind === 'data' ? this.#write(change) : this.#change(change));
    } catch (cause) {
      const path = change.kind === 'data' ? (this.#open?.path ?? '') : change.path;
      throw new Error(`cannot write the copy of ${shown(path)}: ${causeOf(cause)}`, { cause });
    }
  }

  close(): void {
    if (this.#open) closeSync(this.#open.descriptor);
    this.#open = undefined;
  }

  async #write({ offset, data }: { offset: number; data: Buffer }): Promise<void> {
    if (!this.#open) throw new Error('data came for no file');
    for (let done = 0; done < data.length;) {
      done += (await writeAt(this.#open.descriptor, data, done, data.length - done, offset + done)).bytesWritten;
    }
  }

  async #change(change: Extract<TreeChange, { path: string }>): Promise<void> {
    const at = this.#locate(change.path);
    if (change.kind === 'attributes') return setAttributes(at, change);
    if (change.kind === 'xattr') return void (this.#xattrs += xattrEntry(at, change.assignment));
    if (at.equals(bytesOf(this.#root))) throw new Error('it is the volume itself');
    // The attributes of both follow, and close them again.
    if (!isRoot()) for (const each of [this.#locate(dirname(change.path)), at]) openToOwner(each);
    switch (change.kind) {
      case 'remove':
        return remove(at);
      case 'folder':
        return void mkdirSync(at, 0o700);
      case 'symlink':
        return symlinkSync(bytesOf(change.target), at);
      case 'hard-link':
        return linkSync(this.#locate(change.to), at);
      case 'fifo':
        return this.#makeFifo(at);
      case 'clone':
        return copyFile(change.from, at, constants.COPYFILE_FICLONE_FORCE);
      case 'file': {
        const flags = constants.O_WRONLY | constants.O_CREAT | constants.O_NOFOLLOW | constants.O_NONBLOCK;
        this.#open = { descriptor: openSync(at, flags, 0o600), path: change.path };
        return ftruncateSync(this.#open.descriptor, change.size);
      }
    }
  }

  /** Changes may come from another machine, so no path may lead through a link or out of the folder. */
  #locate(path: string): Buffer {
    const at = resolve(this.#root, path);
    if (at === this.#root) return bytesOf(at);
    const parent = dirname(at);
    if (!at.startsWith(`${this.#root}/`) || realpathSync.native(bytesOf(parent), 'latin1') !== parent)
      throw new Error('its path leaves the volume');
    return bytesOf(at);
  }

  /** An argument cannot hold every name, so it is made under another. */
  async #makeFifo(at: Buffer): Promise<void> {
    const draft = join(this.folder, randomUUID());
    if (!isRoot()) openToOwner(bytesOf(this.#root));
    await runScript('exec mkfifo -- "$1"', [draft]);
    renameSync(draft, at);
  }
}

function setAttributes(at: Buffer, { uid, gid, mode, mtimeMs }: Extract<TreeChange, { kind: 'attributes' }>): void {
  // The owner comes first, since a change of owner clears set-user-id.
  if (isRoot()) lchownSync(at, uid, gid);
  if (!lstatSync(at).isSymbolicLink()) chmodSync(at, mode);
  // Node takes a negative number for now, but a negative string for a time before 1970.
  const seconds = String(mtimeMs / 1000);
  lutimesSync(at, seconds, seconds);
}

function openToOwner(at: Buffer): void {
  const stats = lstatSync(at, { throwIfNoEntry: false });
  if (stats && !stats.isSymbolicLink() && (stats.mode & 0o200) === 0) chmodSync(at, stats.mode | 0o200);
}

async function remove(at: Buffer): Promise<void> {
  try {
    await rm(at, { recursive: true, force: true });
  } catch (error) {
    if (codeOf(error) !== 'EACCES' || !lstatSync(at).isDirectory()) throw error;
    openToOwner(at);
    for (const name of await readdir(at, 'buffer')) await remove(Buffer.concat([at, bytesOf('/'), name]));
    await rm(at, { recursive: true });
  }
}
