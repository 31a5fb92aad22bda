// Reads a folder that a workload is writing to, pass after pass, and says what its copy lacks.
import {
  type BigIntStats,
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readlinkSync,
  statfsSync,
} from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Clock } from '../../../platform/clock.js';
import { causeOf, codeOf } from '../../../platform/errors.js';
import { Blocks, READ_BYTES, Shrunk } from './blocks.js';
import { bytesOf, shown, type TreeChange } from './changes.js';
import { syncFileSystem } from './disk.js';
import { xattrsIn } from './xattrs.js';

/** Covers coarse timestamps, and a write that got its timestamp before its data. */
const MARGIN_NS = 2_000_000_000n;
/** ext4, XFS, Btrfs and F2FS change a file's times at the first write to a mapped page after a sync. tmpfs does not. */
const DATES_MAPPED_WRITES = new Set([0xef53, 0x58465342, 0x9123683e, 0xf2f52010]);
const ENTRIES_PER_TURN = 200;
/** What was there a moment ago has gone, or is now of another kind. */
const REPLACED = new Set(['ENOENT', 'ENOTDIR', 'ELOOP', 'EINVAL', 'ENXIO']);
const UNFOLLOWED = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

/** What the copy has at a path. With `version`, it is right for as long as the original has that version. */
type Copied = { version?: string } & (
  | { kind: 'folder'; entries: Map<string, Copied> }
  | { kind: 'file'; path: string; blocks: Blocks }
  | { kind: 'hard-link'; to: Copied }
  | { kind: 'symlink'; target: string }
  | { kind: 'fifo' }
);
type Folder = Extract<Copied, { kind: 'folder' }>;
type File = Extract<Copied, { kind: 'file' }>;

interface Pass {
  last: boolean;
  signal: AbortSignal;
  /** Whether any later write is sure to change this entry's version. */
  isSettled(stats: BigIntStats): boolean;
  /** Files with several names, by inode. */
  linked: Map<string, File>;
}

/** An entry of an open folder. `at` leads to it through that folder, whatever link a workload puts in the way. */
interface Entry {
  at: Buffer;
  name: string;
  path: string;
  parent: Folder;
}

const versionOf = ({ ino, size, ctimeNs, mtimeNs }: BigIntStats): string => `${ino} ${size} ${ctimeNs} ${mtimeNs}`;

export function attributesOf(path: string, { uid, gid, mode, mtimeNs }: BigIntStats): TreeChange {
  const mtimeMs = Number(mtimeNs / 1000n) / 1000;
  return { kind: 'attributes', path, uid: Number(uid), gid: Number(gid), mode: Number(mode) & 0o7777, mtimeMs };
}

class ReadFault extends Error {}

/** Every change must reach the copy. After a failure, begin again with a new reader and an empty folder. */
export class TreeReader {
  readonly #root: Folder = { kind: 'folder', entries: new Map() };
  readonly #buffers = [Buffer.allocUnsafe(READ_BYTES), Buffer.allocUnsafe(READ_BYTES)] as const;
  #visits = 0;

  /** With `clone`, changed files are not read: the copy is on the same file system, and that has reflinks. */
  constructor(
    private readonly folder: string,
    private readonly clock: Clock,
    private readonly options: { clone?: boolean } = {},
  ) {}

  /** The `last` pass is for when nothing writes any more, and leaves an exact copy. */
  async *pass({ last, signal }: { last: boolean; signal: AbortSignal }): AsyncGenerator<TreeChange> {
    // A mapped page that is dirty can be written again without a trace. Once it is synced, the next write dates the
    // file. So only a file that was last dated before the sync began can be told unchanged by its times.
    const settledNs = this.clock.nowNs() - MARGIN_NS;
    const trusts = !last && DATES_MAPPED_WRITES.has(statfsSync(this.folder).type >>> 0);
    if (trusts) await syncFileSystem(this.folder);
    const root = openSync(this.folder, constants.O_RDONLY | constants.O_DIRECTORY);
    try {
      const synced = fstatSync(root, { bigint: true }).dev;
      const isSettled = ({ dev, ctimeNs }: BigIntStats): boolean => trusts && dev === synced && ctimeNs < settledNs;
      yield* this.#inside(root, '', this.#root, { last, signal, isSettled, linked: new Map() });
    } finally {
      closeSync(root);
    }
    if (last) yield* xattrsIn(this.folder, signal);
    yield { kind: 'end' };
  }

  async *#inside(descriptor: number, path: string, folder: Folder, pass: Pass): AsyncGenerator<TreeChange> {
    const [stats, at] = [fstatSync(descriptor, { bigint: true }), `/proc/self/fd/${descriptor}`];
    const names = new Set([...folder.entries.keys(), ...readdirSync(at, 'latin1')]);
    let isTouched = folder.version !== versionOf(stats);
    for (const name of names) {
      if (++this.#visits % ENTRIES_PER_TURN === 0) await nextTurn();
      pass.signal.throwIfAborted();
      const entry = { at: bytesOf(`${at}/${name}`), name, path: path ? `${path}/${name}` : name, parent: folder };
      try {
        for await (const change of this.#visit(entry, pass)) {
          isTouched = true;
          yield change;
        }
      } catch (cause) {
        if (cause instanceof ReadFault || pass.signal.aborted) throw cause;
        const isLeftToNextPass = !pass.last && (cause instanceof Shrunk || REPLACED.has(codeOf(cause) ?? ''));
        if (!isLeftToNextPass) throw new ReadFault(`cannot read ${shown(entry.path)}: ${causeOf(cause)}`, { cause });
      }
    }
    folder.version = pass.isSettled(stats) ? versionOf(stats) : undefined;
    if (isTouched) yield attributesOf(path, stats);
  }

  async *#visit(entry: Entry, pass: Pass): AsyncGenerator<TreeChange> {
    const { at, path } = entry;
    const stats = lstatSync(at, { bigint: true, throwIfNoEntry: false });
    const copied = entry.parent.entries.get(entry.name);
    if (stats?.isDirectory()) return yield* this.#folder(entry, copied, pass);
    if (stats?.isFile()) return yield* this.#file(entry, copied, stats, pass);
    // A socket is of no use without its listener, and a workload can make no device.
    if (!stats?.isSymbolicLink() && !stats?.isFIFO()) return yield* replace(entry, undefined);
    if (copied?.version === versionOf(stats)) return;
    const made = stats.isFIFO()
      ? ({ kind: 'fifo' } as const)
      : ({ kind: 'symlink', target: readlinkSync(at, 'latin1') } as const);
    yield* replace(entry, { ...made, version: pass.isSettled(stats) ? versionOf(stats) : undefined });
    yield { ...made, path };
    yield attributesOf(path, stats);
  }

  async *#folder(entry: Entry, copied: Copied | undefined, pass: Pass): AsyncGenerator<TreeChange> {
    const descriptor = openSync(entry.at, UNFOLLOWED | constants.O_DIRECTORY);
    try {
      const folder: Folder = copied?.kind === 'folder' ? copied : { kind: 'folder', entries: new Map() };
      if (folder !== copied) {
        yield* replace(entry, folder);
        yield { kind: 'folder', path: entry.path };
      }
      yield* this.#inside(descriptor, entry.path, folder, pass);
    } finally {
      closeSync(descriptor);
    }
  }

  async *#file(entry: Entry, copied: Copied | undefined, seen: BigIntStats, pass: Pass): AsyncGenerator<TreeChange> {
    const { path } = entry;
    const inode = seen.nlink > 1n ? `${seen.dev} ${seen.ino}` : undefined;
    const first = inode && pass.linked.get(inode);
    if (first) {
      if (copied?.kind === 'hard-link' && copied.to === first) return;
      yield* replace(entry, { kind: 'hard-link', to: first });
      return yield { kind: 'hard-link', path, to: first.path };
    }
    const file: File = copied?.kind === 'file' ? copied : { kind: 'file', path, blocks: new Blocks() };
    if (file.version !== versionOf(seen)) {
      file.version = undefined;
      const descriptor = openSync(entry.at, UNFOLLOWED);
      try {
        const stats = fstatSync(descriptor, { bigint: true });
        if (!stats.isFile()) throw new Shrunk();
        if (file !== copied) yield* replace(entry, file);
        yield* this.#content(descriptor, file, stats, pass.signal);
        yield attributesOf(path, stats);
        if (pass.isSettled(stats)) file.version = versionOf(stats);
      } finally {
        closeSync(descriptor);
      }
    }
    if (inode) pass.linked.set(inode, file);
  }

  async *#content(from: number, file: File, stats: BigIntStats, signal: AbortSignal): AsyncGenerator<TreeChange> {
    if (this.options.clone) return yield { kind: 'clone', path: file.path, from: `/proc/self/fd/${from}` };
    const [size, isSparse] = [Number(stats.size), stats.blocks * 512n < stats.size];
    yield { kind: 'file', path: file.path, size };
    yield* file.blocks.changes(from, { size, isSparse }, this.#buffers, signal);
  }
}

/** Removes what the copy has there, and notes what is about to take its place. */
function* replace({ parent, name, path }: Entry, next: Copied | undefined): Generator<TreeChange> {
  if (parent.entries.has(name)) yield { kind: 'remove', path };
  if (next) parent.entries.set(name, next);
  else parent.entries.delete(name);
}
