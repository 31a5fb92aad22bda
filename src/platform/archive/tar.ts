import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { Parser, type ReadEntry } from 'tar';
import type { TreeWriter } from './tree-writer.js';

const FILE_TYPES = new Set(['File', 'OldFile', 'ContiguousFile']);
/** For the headers and padding that the writer does not count. */
const OVERHEAD_FACTOR = 8;
const OVERHEAD_BYTES = 2 ** 20;

export function unpackTar(file: string, tree: TreeWriter, { gzipped }: { gzipped: boolean }): Promise<void> {
  const content = createReadStream(file);
  return unpackTarStream(gzipped ? pipeline(content, createGunzip({ chunkSize: 64 * 1024 }), () => {}) : content, tree);
}

/** `written` is told of each entry that is not left out, before a file's content follows. */
export async function unpackTarStream(
  chunks: AsyncIterable<Buffer>,
  tree: TreeWriter,
  written?: (entry: ReadEntry, path: string) => void,
): Promise<void> {
  let fault: unknown;
  // The parser calls back from inside its own state machine, which a throw would break.
  const guarded = (work: () => void): void => {
    try {
      if (fault === undefined) work();
    } catch (error) {
      fault = error;
    }
  };
  const parser = new Parser({ strict: true, brotli: false, zstd: false });
  parser.on('error', (error: Error) => (fault ??= new Error(`the tar archive is damaged: ${error.message}`)));
  parser.on('entry', (entry: ReadEntry) => {
    guarded(() => begin(entry, tree) && written?.(entry, tree.pathOf(entry.path)));
    if (FILE_TYPES.has(entry.type)) entry.on('data', (data) => guarded(() => tree.write(data)));
    entry.resume();
  });

  let bytes = 0;
  let hasContent = false;
  for await (const chunk of chunks) {
    tree.limits.signal?.throwIfAborted();
    // The parser would inflate this itself, all at once.
    if (bytes === 0 && chunk[0] === 0x1f && chunk[1] === 0x8b) fault = new Error('it is compressed twice');
    bytes += chunk.length;
    if (bytes > tree.limits.maxBytes * OVERHEAD_FACTOR + OVERHEAD_BYTES) fault = new Error('it is mostly padding');
    hasContent ||= chunk.some((byte) => byte !== 0);
    if (fault === undefined) parser.write(chunk);
    if (fault !== undefined) throw fault;
  }
  // An archive of nothing is all zeros, which the parser takes for damage.
  if (hasContent) parser.end();
  if (fault !== undefined) throw fault;
}

/** False for an entry that is left out. */
function begin(entry: ReadEntry, tree: TreeWriter): boolean {
  const { type, path, mode, linkpath = '' } = entry;
  tree.endFile();
  if (FILE_TYPES.has(type)) tree.beginFile(path, mode ?? 0o644, entry.mtime);
  else if (type === 'Directory' || type === 'GNUDumpDir') tree.folder(path, mode ?? 0o755);
  else if (type === 'SymbolicLink') tree.symbolicLink(path, linkpath);
  else if (type === 'Link') return tree.hardLink(path, linkpath);
  else return tree.skip(path);
  return true;
}
