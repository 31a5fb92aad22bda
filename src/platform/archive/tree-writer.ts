import * as fs from 'node:fs';
import { join } from 'node:path';
import { OldFile, type OldTree } from './old-tree.js';

/** Keeps an archive of countless empty entries within the limit too. */
const ENTRY_BYTES = 512;
/** Without set-user-id, set-group-id and sticky. */
const PERMISSIONS = 0o777;

export interface TreeOptions {
  maxBytes: number;
  signal?: AbortSignal;
  /** The tree is never copied, so a hard link takes no room. */
  linksAreFree?: boolean;
  /** Told of each folder that had no entry of its own. */
  madeParent?(path: string): void;
  /** What the folder holds, if it is not empty. */
  old?: OldTree;
}

/**
 * Writes the entries of an archive into a folder. Since it made or listed everything there, it knows which names are
 * links without asking the disk, and never writes through one.
 */
export class TreeWriter {
  bytes = 0;
  readonly #kinds = new Map<string, 'folder' | 'file' | 'link'>([['', 'folder']]);
  readonly #skipped = new Set<string>();
  #openFile: { descriptor: number; modified: Date | undefined; old?: OldFile } | undefined;

  constructor(
    private readonly root: string,
    readonly limits: TreeOptions,
  ) {}

  /** Where an entry of that name was written. */
  pathOf(name: string): string {
    return join(this.root, normalise(name));
  }

  isFile(name: string): boolean {
    return this.#kinds.get(normalise(name)) === 'file';
  }

  folder(name: string, mode: number): void {
    const path = normalise(name);
    this.#count(ENTRY_BYTES);
    if (path === '') return;
    if (this.#kinds.get(path) !== 'folder' && !this.#makeRoom(name, 'folder')) fs.mkdirSync(join(this.root, path));
    // The owner must be able to fill it, and later to remove it.
    fs.chmodSync(join(this.root, path), (mode & PERMISSIONS) | 0o700);
  }

  /** Its content follows through `write`, until `endFile`. */
  beginFile(name: string, mode: number, modified?: Date): void {
    this.endFile();
    this.#count(ENTRY_BYTES);
    const isThere = this.#makeRoom(name, 'file');
    const [descriptor, permissions] = [
      fs.openSync(this.pathOf(name), isThere ? 'r+' : 'wx'),
      (mode & PERMISSIONS) | 0o400,
    ];
    this.#openFile = { descriptor, modified };
    if (isThere) this.#openFile.old = new OldFile(descriptor, permissions);
    else fs.fchmodSync(descriptor, permissions);
  }

  write(data: Buffer): void {
    this.#count(data.length);
    const { descriptor, old } = this.#openFile!;
    if (old) old.write(data);
    else fs.writeFileSync(descriptor, data);
  }

  endFile(): void {
    if (!this.#openFile) return;
    const { descriptor, modified, old } = this.#openFile;
    this.#openFile = undefined;
    try {
      old?.end();
      if (modified && modified.getTime() >= 0) fs.futimesSync(descriptor, modified, modified);
    } finally {
      fs.closeSync(descriptor);
    }
  }

  /** It may point anywhere, as it is never followed. */
  symbolicLink(name: string, target: string): void {
    this.#count(ENTRY_BYTES);
    fs.symlinkSync(withoutNul(target), this.#free(name, 'link'));
  }

  /** False if it is left out, as its target was. */
  hardLink(name: string, target: string): boolean {
    const original = normalise(target);
    const kind = this.#kinds.get(original);
    if (!kind && this.#skipped.has(original)) return this.skip(name);
    if (kind !== 'file' && kind !== 'link') throw new Error(`the entry ${name} links to no file of the archive`);
    if (original === normalise(name)) return true;
    // A copy of the tree holds the content once for each name.
    this.#count(ENTRY_BYTES + (this.limits.linksAreFree ? 0 : fs.lstatSync(join(this.root, original)).size));
    // Other systems than Linux would follow a symbolic link here.
    if (kind === 'link') fs.symlinkSync(fs.readlinkSync(join(this.root, original)), this.#free(name, kind));
    else fs.linkSync(join(this.root, original), this.#free(name, kind));
    return true;
  }

  /** For a device or the like, which is left out. */
  skip(name: string): false {
    this.#count(ENTRY_BYTES);
    this.#skipped.add(normalise(name));
    return false;
  }

  #free(name: string, kind: 'file' | 'link'): string {
    if (this.#makeRoom(name, kind)) fs.unlinkSync(this.pathOf(name));
    return this.pathOf(name);
  }

  /** True if the old tree has a folder or file there that can stay. */
  #makeRoom(name: string, kind: 'folder' | 'file' | 'link'): boolean {
    const path = normalise(name);
    for (let end = path.indexOf('/'); end >= 0; end = path.indexOf('/', end + 1)) {
      const parent = path.slice(0, end);
      const found = this.#kinds.get(parent);
      if (found === 'folder') continue;
      if (found) throw new Error(`the entry ${name} lies behind the ${found} ${parent}`);
      this.#count(ENTRY_BYTES);
      if (!this.limits.old?.claim(parent, 'folder')) fs.mkdirSync(join(this.root, parent));
      this.limits.madeParent?.(join(this.root, parent));
      this.#kinds.set(parent, 'folder');
    }
    const found = this.#kinds.get(path);
    if (found === 'folder') throw new Error(`the entry ${name} would replace a folder`);
    if (found) fs.unlinkSync(join(this.root, path));
    this.#kinds.set(path, kind);
    return this.limits.old?.claim(path, kind) ?? false;
  }

  #count(bytes: number): void {
    const { maxBytes, signal } = this.limits;
    signal?.throwIfAborted();
    if ((this.bytes += bytes) > maxBytes) throw new Error(`it unpacks to more than its limit of ${maxBytes} bytes`);
  }
}

function withoutNul(name: string): string {
  if (name.includes('\0')) throw new Error(`the name ${JSON.stringify(name)} has a NUL character`);
  return name;
}

/** As in tar, an absolute name counts from the folder. */
function normalise(name: string): string {
  const parts = withoutNul(name)
    .split('/')
    .filter((part) => part !== '' && part !== '.');
  if (parts.includes('..')) throw new Error(`the entry ${name} leads out of the archive's folder`);
  return parts.join('/');
}
