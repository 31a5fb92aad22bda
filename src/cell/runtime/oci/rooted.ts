// Files inside a container's root, reached from outside. The kernel follows no link for us: each step opens one name in
// a folder that is already open, so a container that swaps links meanwhile still cannot lead the cell out of its root.
import * as fs from 'node:fs';
import { posix } from 'node:path';
import { codeOf } from '../../../platform/errors.js';
import type { Owner } from '../runtime.js';

const O_PATH = 0o10000000;
const MAX_LINKS = 40;
const MAX_DEPTH = 256;
/** Procfs, sysfs and cgroups, where the machine's root may do what a container's may not. */
const KERNEL_FILE_SYSTEMS = new Set([0x9fa0, 0x62656572, 0x27e0eb, 0x63677270]);

const pathOf = (descriptor: number): string => `/proc/self/fd/${descriptor}`;

function fault(code: string, message: string): Error {
  return Object.assign(new Error(message), { code });
}

export class Rooted {
  /** `open` gives a descriptor of the root. */
  constructor(private readonly open: () => number) {}

  static at(folder: string): Rooted {
    return new Rooted(() => fs.openSync(folder, 'r'));
  }

  stat(path: string): fs.Stats | undefined {
    try {
      return this.#visit(path, undefined, (found) => fs.statSync(found));
    } catch {
      return undefined;
    }
  }

  /** A descriptor for reading a regular file. */
  openFile(path: string): number {
    return this.#visit(path, undefined, (found) => {
      if (!fs.statSync(found).isFile()) throw new Error(`${path} is not a regular file`);
      return fs.openSync(found, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    });
  }

  /** A descriptor for reading a folder. */
  openFolder(path: string): number {
    return this.#visit(`${path}/.`, undefined, (found) => fs.openSync(found, 'r'));
  }

  /** Empty if it cannot be read. */
  readStart(path: string, maxBytes: number): string {
    let file: number | undefined;
    try {
      file = this.openFile(path);
      const buffer = Buffer.allocUnsafe(Math.min(fs.fstatSync(file).size, maxBytes));
      return buffer.toString('utf8', 0, fs.readSync(file, buffer));
    } catch {
      return '';
    } finally {
      if (file !== undefined) fs.closeSync(file);
    }
  }

  /** Whatever part of it is missing is made for that owner. */
  makeFolder(path: string, owner: Owner): void {
    this.#visit(`${path}/.`, owner, () => {});
  }

  giveFolder(path: string, owner: Owner): void {
    this.#visit(`${path}/.`, owner, (found) => {
      fs.chownSync(found, owner.uid, owner.gid);
      fs.chmodSync(found, fs.statSync(found).mode | 0o700);
    });
  }

  writeFile(path: string, content: string, owner: Owner, mode = 0o644): void {
    const name = posix.basename(path);
    if (['', '.', '..'].includes(name)) throw fault('EISDIR', `${path} is a folder`);
    this.#visit(`${posix.dirname(path)}/.`, owner, (folder) => {
      if (fs.lstatSync(`${folder}/${name}`, { throwIfNoEntry: false })) fs.unlinkSync(`${folder}/${name}`);
      const file = fs.openSync(`${folder}/${name}`, 'wx');
      try {
        fs.fchownSync(file, owner.uid, owner.gid);
        fs.fchmodSync(file, mode);
        fs.writeFileSync(file, content);
      } finally {
        fs.closeSync(file);
      }
    });
  }

  /** Calls back with a path that names what was found for as long as the call lasts. */
  #visit<Value>(path: string, makeFor: Owner | undefined, use: (found: string) => Value): Value {
    const trail = [this.open()];
    const ahead = path.split('/');
    const backTo = (depth: number): void => trail.splice(depth).forEach((descriptor) => fs.closeSync(descriptor));
    try {
      for (let links = 0, name; (name = ahead.shift()) !== undefined;) {
        if (name === '..') backTo(Math.max(1, trail.length - 1));
        if (name === '' || name === '.' || name === '..') continue;
        const entry = `${pathOf(trail.at(-1)!)}/${name}`;
        if (trail.push(openEntry(entry, makeFor)) > MAX_DEPTH) throw fault('ELOOP', `${path} is too deep`);
        const stats = fs.fstatSync(trail.at(-1)!);
        if (stats.isSymbolicLink()) {
          if (++links > MAX_LINKS) throw fault('ELOOP', `${path} leads through too many links`);
          const target = fs.readlinkSync(entry);
          backTo(target.startsWith('/') ? 1 : trail.length - 1);
          ahead.unshift(...target.split('/'));
        } else if (!stats.isDirectory() && ahead.length > 0) {
          throw fault('ENOTDIR', `a part of ${path} is not a folder`);
        } else if (KERNEL_FILE_SYSTEMS.has(fs.statfsSync(pathOf(trail.at(-1)!)).type)) {
          throw fault('EACCES', `${path} belongs to the kernel`);
        }
      }
      return use(pathOf(trail.at(-1)!));
    } finally {
      backTo(0);
    }
  }
}

function openEntry(entry: string, makeFor: Owner | undefined): number {
  const open = (): number => fs.openSync(entry, O_PATH | fs.constants.O_NOFOLLOW);
  try {
    return open();
  } catch (error) {
    if (!makeFor || codeOf(error) !== 'ENOENT') throw error;
    fs.mkdirSync(entry, 0o755);
    fs.lchownSync(entry, makeFor.uid, makeFor.gid);
    return open();
  }
}
