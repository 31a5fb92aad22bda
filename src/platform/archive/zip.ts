import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { crc32 } from 'node:zlib';
import yauzl, { type Entry, type Options, type ZipFile } from 'yauzl';
import type { TreeWriter } from './tree-writer.js';

const FILE_TYPE = 0o170000;
const SYMBOLIC_LINK = 0o120000;
const MAX_LINK_BYTES = 4096;

/** With `rawNames`, a name is UTF-8 even if the archive does not say so, as it is to Go. */
export async function unpackZip(file: string, tree: TreeWriter, { rawNames = false } = {}): Promise<void> {
  const zip = await promisify<string, Options, ZipFile>(yauzl.open)(file, { lazyEntries: true, autoClose: false });
  try {
    await new Promise<void>((resolve, reject) => {
      zip.on('error', reject).on('end', resolve);
      zip.on('entry', (entry: Entry) => {
        const name = rawNames ? entry.fileNameRaw.toString() : entry.fileName;
        write(zip, entry, name, tree).then(() => zip.readEntry(), reject);
      });
      zip.readEntry();
    });
  } finally {
    zip.close();
  }
}

async function write(zip: ZipFile, entry: Entry, name: string, tree: TreeWriter): Promise<void> {
  // Zero in an archive that was not made on Unix.
  const mode = entry.externalFileAttributes >>> 16;
  if (name.endsWith('/')) return tree.folder(name, mode || 0o755);
  const open = (): Promise<Readable> => promisify<Entry, Readable>(zip.openReadStream.bind(zip))(entry);
  if ((mode & FILE_TYPE) === SYMBOLIC_LINK) {
    if (entry.uncompressedSize > MAX_LINK_BYTES) throw new Error(`the link ${name} is too long`);
    return tree.symbolicLink(name, await text(await open()));
  }
  tree.beginFile(name, mode || 0o644, entry.getLastModDate());
  const content = await open();
  // The library checks sizes, but not this.
  let checksum = 0;
  await new Promise<void>((resolve, reject) => {
    content.on('error', reject).on('end', resolve);
    content.on('data', (data: Buffer) => {
      try {
        tree.write(data);
        checksum = crc32(data, checksum);
      } catch (error) {
        reject(error);
        content.destroy();
      }
    });
  });
  tree.endFile();
  if (checksum !== entry.crc32) throw new Error(`the entry ${name} is damaged: its checksum is wrong`);
}
