import { createHash } from 'node:crypto';
import { closeSync, lstatSync, openSync, readdirSync, readlinkSync, readSync, type Stats, statSync } from 'node:fs';
import { isAbsolute, join, posix } from 'node:path';
import { Header, type HeaderData } from 'tar/header';
import { Pax } from 'tar/pax';
import { MAX_SOURCE_BYTES } from '../../manifest/limits.js';
import { MOUNTED_FILE } from '../../model/conventions.js';
import { fingerprintOf } from '../../platform/archive/delta.js';
import { causeOf } from '../../platform/errors.js';
import { IGNORE_FILE, linesOfIgnoreFile, rulesFrom } from './ignore-files.js';
import { uploadWarnings } from './source-warnings.js';

const BLOCK_BYTES = 512;
const READ_BYTES = 256 * 1024;
const END = Buffer.alloc(2 * BLOCK_BYTES);
const NEVER_PACKED = new Set(['.git', '.env', IGNORE_FILE]);

// A folder on a Mac packs as its checkout on Linux does. On Linux, where these are ordinary names, nothing is changed.
const IS_MAC = process.platform === 'darwin';
const isMadeByFinder = (name: string): boolean => IS_MAC && (name === '.DS_Store' || name.startsWith('._'));
/** A Mac finds `é` under either spelling and often lists it as `e` and an accent. Code and git write the single letter. */
const composed = (text: string): string => (IS_MAC ? text.normalize('NFC') : text);

/** `path` is its name in the archive, and `file` where it is on this machine. */
type Entry = HeaderData & { path: string; size: number; file: string };

/** One entry with its headers and padding, or the archive's end. */
export interface Part {
  bytes: number;
  isFile: boolean;
  chunks: () => Iterable<Buffer>;
}

/**
 * A folder as a tar archive that depends only on its names, contents and executable bits. Its hash is of the plain bytes, since
 * zlib's output differs between machines, and another hash would restart the service.
 */
export interface SourceArchive {
  files: number;
  bytes: number;
  /** Each continues "the source …". */
  warnings: string[];
  parts: Part[];
  /** Reads the folder's files again each time. */
  chunks: () => Generator<Buffer>;
}

function fileAt(file: string, path: string, { mode, size }: Stats): Entry {
  return { file, path, type: 'File', mode: mode & 0o100 ? 0o755 : 0o644, size };
}

function linkAt(file: string, path: string): Entry {
  const linkpath = composed(readlinkSync(file));
  if (isAbsolute(linkpath) || posix.join(posix.dirname(path), linkpath).split('/')[0] === '..') {
    throw new Error(`the link ${path} leads outside the folder; replace it with a copy, or list it in ${IGNORE_FILE}`);
  }
  return { file, path, type: 'SymbolicLink', mode: 0o777, size: 0, linkpath };
}

function* entriesOf(
  folder: string,
  within: string,
  leftOut: (path: string, file: string) => boolean,
): Generator<Entry> {
  const listed = readdirSync(folder, { withFileTypes: true });
  const found = new Map(listed.map((entry) => [composed(entry.name), entry]));
  for (const name of [...found.keys()].sort()) {
    if (NEVER_PACKED.has(name) || isMadeByFinder(name)) continue;
    const entry = found.get(name)!;
    const file = join(folder, entry.name);
    const path = within + name + (entry.isDirectory() ? '/' : '');
    if (leftOut(path, file)) continue;
    if (name.includes('\ufffd') && !lstatSync(file, { throwIfNoEntry: false })) {
      throw new Error(
        `the name ${path} is not UTF-8; rename it, or list it in ${IGNORE_FILE} with a ? for each such byte`,
      );
    }
    if (entry.isDirectory()) {
      yield { file, path, type: 'Directory', mode: 0o755, size: 0 };
      yield* entriesOf(file, path, leftOut);
    } else if (entry.isSymbolicLink()) {
      yield linkAt(file, path);
    } else if (entry.isFile()) {
      yield fileAt(file, path, lstatSync(file));
    }
  }
}

function headerOf(entry: Entry): Buffer {
  const header = new Header({ ...entry, uid: 0, gid: 0 });
  const needsPax = header.encode();
  if (!needsPax) return header.block!;
  return Buffer.concat([new Pax({ path: entry.path, linkpath: entry.linkpath }).encode(), header.block!]);
}

function paddingAfter(size: number): number {
  return (BLOCK_BYTES - (size % BLOCK_BYTES)) % BLOCK_BYTES;
}

function* fileChunks(header: Buffer, { file: path, size }: Entry): Generator<Buffer> {
  yield header;
  const file = openSync(path, 'r');
  try {
    for (let left = size; left > 0;) {
      const chunk = Buffer.allocUnsafe(Math.min(left, READ_BYTES));
      const length = readSync(file, chunk);
      if (length === 0) throw new Error(`${path} changed while it was read; try again`);
      left -= length;
      yield chunk.subarray(0, length);
    }
  } finally {
    closeSync(file);
  }
  if (paddingAfter(size) > 0) yield END.subarray(0, paddingAfter(size));
}

function archiveOf(
  found: Iterable<Entry>,
  isWanted: (path: string) => boolean,
  sensitive?: ReadonlySet<string>,
): SourceArchive {
  const entries: Entry[] = [];
  const parts: Part[] = [];
  let bytes = END.length;
  for (const entry of found) {
    const header = headerOf(entry);
    const part = { bytes: header.length + entry.size + paddingAfter(entry.size), isFile: entry.type === 'File' };
    entries.push(entry);
    parts.push({ ...part, chunks: () => (part.isFile ? fileChunks(header, entry) : [header]) });
    if ((bytes += part.bytes) > MAX_SOURCE_BYTES) {
      throw new Error(
        `a source may hold at most 512 MiB, which ${entry.path} passes; leave files out with ${IGNORE_FILE}`,
      );
    }
  }
  if (entries.length === 0) throw new Error('the folder holds nothing to upload');
  parts.push({ bytes: END.length, isFile: false, chunks: () => [END] });
  return {
    files: parts.filter(({ isFile }) => isFile).length,
    bytes,
    warnings: uploadWarnings(entries, isWanted, sensitive),
    parts,
    *chunks() {
      for (const part of parts) yield* part.chunks();
    },
  };
}

export interface PackOptions {
  /** Files and folders on this machine to leave out. */
  files?: readonly string[];
  /** Is given each path in the archive. A folder's ends in a slash. */
  ignores?: (path: string) => boolean;
  /** Files on this machine to warn of, whatever they are called. */
  sensitive?: ReadonlySet<string>;
  /** Files from outside the folder, by their names in the archive. */
  added?: ReadonlyMap<string, string>;
}

/**
 * Lists a source folder, and throws if it cannot be one. The manifest is left out, or with `source: .` a change of
 * `instances` would be a change of the code.
 */
export function packSource(
  folder: string,
  manifestPath: string,
  { files = [], ignores, sensitive, added = new Map() }: PackOptions = {},
): SourceArchive {
  const lines = linesOfIgnoreFile(join(folder, IGNORE_FILE)).map(composed);
  const rules = rulesFrom(lines);
  const omitted = new Set([manifestPath, ...files].map(composed));
  const leftOut = (path: string, file: string): boolean =>
    omitted.has(composed(file)) || (lines.length > 0 && rules.ignores(path)) || ignores?.(path) === true;
  function* entries(): Generator<Entry> {
    yield* entriesOf(folder, '', leftOut);
    for (const path of [...added.keys()].sort()) yield fileAt(added.get(path)!, path, statSync(added.get(path)!));
  }
  return archiveOf(entries(), (path) => rules.test(path).unignored, sensitive);
}

/** A file that is mounted by itself. Whoever names one wants it, whatever it is called. */
export function packFile(file: string): SourceArchive {
  return archiveOf([fileAt(file, MOUNTED_FILE, statSync(file))], () => true);
}

export interface Digests {
  sha256: string;
  /** Of each part. */
  fingerprints: string[];
}

/** Reads the files once for both. */
export function digestsOf({ parts }: SourceArchive): Digests {
  const whole = createHash('sha256');
  const fingerprints = parts.map((part) => {
    const own = createHash('sha256');
    for (const chunk of part.chunks()) for (const hash of [whole, own]) hash.update(chunk);
    return fingerprintOf(own);
  });
  return { sha256: whole.digest('hex'), fingerprints };
}

/** Why a source could not be read, for the manifest's line that names it. */
export function describeSourceError(error: unknown): string {
  const { path } = error as NodeJS.ErrnoException;
  return path === undefined ? causeOf(error) : `cannot read ${path}: ${causeOf(error)}`;
}
