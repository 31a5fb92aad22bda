import { open } from 'node:fs/promises';
import { OldTree } from './old-tree.js';
import { TreeWriter } from './tree-writer.js';

const TAR_MAGIC_AT = 257;

export interface UnpackOptions {
  /** For the content of files, and 512 bytes for each entry. */
  maxBytes: number;
  signal?: AbortSignal;
  /** The folder holds an earlier archive's files. Those that are equal stay, and the rest go. */
  replace?: boolean;
}

/**
 * Unpacks a tar, gzipped tar or zip file, told apart by content, into a folder that nobody else can write to.
 * It writes nothing outside that folder, and resolves to the bytes counted against the limit.
 */
export async function unpackArchive(file: string, folder: string, options: UnpackOptions): Promise<number> {
  const start = await readStart(file);
  const old = options.replace ? new OldTree(folder) : undefined;
  const tree = new TreeWriter(folder, { ...options, old });
  try {
    if (start.startsWith('PK\x03\x04') || start.startsWith('PK\x05\x06')) {
      await (await import('./zip.js')).unpackZip(file, tree);
    } else if (start.startsWith('\x1f\x8b') || start.startsWith('ustar', TAR_MAGIC_AT)) {
      await (await import('./tar.js')).unpackTar(file, tree, { gzipped: start.startsWith('\x1f\x8b') });
    } else {
      throw new Error('it is not a gzip, zip or tar archive');
    }
  } finally {
    tree.endFile();
  }
  old?.removeUnclaimed();
  return tree.bytes;
}

export async function readStart(path: string): Promise<string> {
  const file = await open(path, 'r');
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(512));
    return buffer.toString('latin1', 0, bytesRead);
  } finally {
    await file.close();
  }
}
