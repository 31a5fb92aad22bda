import * as fs from 'node:fs';
import { join } from 'node:path';

/**
 * What an earlier archive left in the folder that the next is unpacked into. Comparing a file costs a fraction of
 * writing it, and leaves the disk nothing to flush.
 */
export class OldTree {
  /** Those that no new entry has claimed yet. A folder is listed before what it holds, and no link is followed. */
  readonly #unclaimed = new Map<string, fs.Dirent>();

  constructor(private readonly root: string) {
    const folders = [''];
    for (const within of folders) {
      for (const entry of fs.readdirSync(join(root, within), { withFileTypes: true })) {
        this.#unclaimed.set(within + entry.name, entry);
        if (entry.isDirectory()) folders.push(`${within}${entry.name}/`);
      }
    }
  }

  /** True if a folder or file of that name is there to be used again. Otherwise the name is free afterwards. */
  claim(path: string, kind: 'folder' | 'file' | 'link'): boolean {
    const entry = this.#unclaimed.get(path);
    if (!entry) return false;
    // A change to a file with two names would show under both.
    const fits =
      kind === 'folder'
        ? entry.isDirectory()
        : kind === 'file' && entry.isFile() && fs.lstatSync(join(this.root, path)).nlink === 1;
    if (fits) this.#unclaimed.delete(path);
    else this.#remove(path, entry);
    return fits;
  }

  removeUnclaimed(): void {
    for (const [path, entry] of this.#unclaimed) this.#remove(path, entry);
  }

  #remove(path: string, entry: fs.Dirent): void {
    this.#unclaimed.delete(path);
    const full = join(this.root, path);
    if (!entry.isDirectory()) return fs.unlinkSync(full);
    // What it held must be forgotten too, since a link may take its name.
    for (const inner of fs.readdirSync(full, { withFileTypes: true })) this.#remove(`${path}/${inner.name}`, inner);
    fs.rmdirSync(full);
  }
}

/** A file that is given new content, and is written to only where that differs. */
export class OldFile {
  readonly #size: number;
  #position = 0;

  constructor(
    private readonly descriptor: number,
    mode: number,
  ) {
    const stats = fs.fstatSync(descriptor);
    this.#size = stats.size;
    if ((stats.mode & 0o7777) !== mode) fs.fchmodSync(descriptor, mode);
  }

  write(data: Buffer): void {
    const old = Buffer.allocUnsafe(data.length);
    const isEqual = fs.readSync(this.descriptor, old, 0, old.length, this.#position) === old.length && old.equals(data);
    for (let at = 0; !isEqual && at < data.length;) {
      at += fs.writeSync(this.descriptor, data, at, data.length - at, this.#position + at);
    }
    this.#position += data.length;
  }

  end(): void {
    if (this.#size > this.#position) fs.ftruncateSync(this.descriptor, this.#position);
  }
}
