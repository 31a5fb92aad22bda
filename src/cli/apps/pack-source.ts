import { createHash } from 'node:crypto';
import { closeSync, existsSync, lstatSync, openSync, readdirSync, readlinkSync, readSync } from 'node:fs';
import { isAbsolute, join, posix } from 'node:path';
import ignore from 'ignore';
import { Header, type HeaderData } from 'tar/header';
import { Pax } from 'tar/pax';
import { MAX_SOURCE_BYTES } from '../../manifest/limits.js';
import { causeOf } from '../../platform/errors.js';
import { readTextFile } from '../../platform/files.js';
import { uploadWarnings } from './source-warnings.js';

const BLOCK_BYTES = 512;
const READ_BYTES = 256 * 1024;
export const IGNORE_FILE = '.skepignore';
const NEVER_PACKED = new Set(['.git', '.env', IGNORE_FILE]);

// A folder on a Mac packs as its checkout on Linux does. On Linux, where these are ordinary names, nothing is changed.
const IS_MAC = process.platform === 'darwin';
const isMadeByFinder = (name: string): boolean => IS_MAC && (name === '.DS_Store' || name.startsWith('._'));
/** A Mac finds `é` under either spelling and often lists it as `e` and an accent. Code and git write the single letter. */
const composed = (text: string): string => (IS_MAC ? text.normalize('NFC') : text);

/** `path` is its name in the archive, and `file` where it is on this machine. */
type Entry = HeaderData & { path: string; size: number; file: string };

/**
 * A folder as a tar archive that depends only on its names, contents and executable bits. It is not compressed, since
 * zlib's output differs between machines, and another hash would restart the service.
 */
export interface SourceArchive {
  files: number;
  bytes: number;
  /** Each continues "the source …". */
  warnings: string[];
  /** Reads the folder's files again each time. */
  chunks: () => Generator<Buffer>;
}

function ignoreRules(folder: string): ignore.Ignore {
  const path = join(folder, IGNORE_FILE);
  const rules = ignore({ ignorecase: false, allowRelativePaths: true });
  return existsSync(path) ? rules.add(composed(readTextFile(path))) : rules;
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
  const files = new Map(readdirSync(folder).map((name) => [composed(name), join(folder, name)]));
  for (const name of [...files.keys()].sort()) {
    if (NEVER_PACKED.has(name) || isMadeByFinder(name)) continue;
    const file = files.get(name)!;
    const stats = lstatSync(file);
    const path = within + name + (stats.isDirectory() ? '/' : '');
    if (leftOut(path, file)) continue;
    if (stats.isDirectory()) {
      yield { file, path, type: 'Directory', mode: 0o755, size: 0 };
      yield* entriesOf(file, path, leftOut);
    } else if (stats.isSymbolicLink()) {
      yield linkAt(file, path);
    } else if (stats.isFile()) {
      yield { file, path, type: 'File', mode: stats.mode & 0o100 ? 0o755 : 0o644, size: stats.size };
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

function* contentOf(path: string, size: number): Generator<Buffer> {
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
  if (paddingAfter(size) > 0) yield Buffer.alloc(paddingAfter(size));
}

/**
 * Lists a source folder, and throws if it cannot be one. The manifest is left out, or with `source: .` a change of
 * `instances` would be a change of the code.
 */
export function packSource(folder: string, manifestPath: string): SourceArchive {
  const rules = ignoreRules(folder);
  const leftOut = (path: string, file: string): boolean =>
    rules.ignores(path) || composed(file) === composed(manifestPath);
  const entries: Entry[] = [];
  let bytes = 2 * BLOCK_BYTES;
  for (const entry of entriesOf(folder, '', leftOut)) {
    entries.push(entry);
    bytes += headerOf(entry).length + entry.size + paddingAfter(entry.size);
    if (bytes > MAX_SOURCE_BYTES) {
      throw new Error(
        `a source may hold at most 512 MiB, which ${entry.path} passes; leave files out with ${IGNORE_FILE}`,
      );
    }
  }
  if (entries.length === 0) throw new Error('the folder holds nothing to upload');
  return {
    files: entries.filter(({ type }) => type === 'File').length,
    bytes,
    warnings: uploadWarnings(entries, (path) => rules.test(path).unignored),
    *chunks() {
      for (const entry of entries) {
        yield headerOf(entry);
        if (entry.type === 'File') yield* contentOf(entry.file, entry.size);
      }
      yield Buffer.alloc(2 * BLOCK_BYTES);
    },
  };
}

export function sha256Of(archive: SourceArchive): string {
  const hash = createHash('sha256');
  for (const chunk of archive.chunks()) hash.update(chunk);
  return hash.digest('hex');
}

/** Why a source could not be read, for the manifest's line that names it. */
export function describeSourceError(error: unknown): string {
  const { path } = error as NodeJS.ErrnoException;
  return path === undefined ? causeOf(error) : `cannot read ${path}: ${causeOf(error)}`;
}
