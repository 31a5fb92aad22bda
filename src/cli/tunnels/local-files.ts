// This machine's side of `skep cp`. An archive comes from a workload, so nothing in it chooses where anything goes.
import { isUtf8 } from 'node:buffer';
import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { create } from 'tar';
import { unpackTarStream } from '../../platform/archive/tar.js';
import { TreeWriter } from '../../platform/archive/tree-writer.js';
import { causeOf } from '../../platform/errors.js';
import { printable, warn } from '../output/style.js';

const END_OF_ARCHIVE = Buffer.alloc(1024);
/** What decoding puts for bytes that are not UTF-8. */
const REPLACEMENT = '\uFFFD';

/** With this as its cache, `tar` stores each name of a file in full. A hard link would keep the name before renaming. */
class NoLinks extends Map<`${number}:${number}`, string> {
  override set(): this {
    return this;
  }
}

/** A fault halfway through an archive would leave a part of the copy in the instance, with a file cut short. */
export function checkReadable(path: string): void {
  let entries: fs.Dirent<Buffer>[];
  try {
    fs.accessSync(path, fs.constants.R_OK);
    entries = fs.statSync(path).isDirectory() ? fs.readdirSync(path, { withFileTypes: true, encoding: 'buffer' }) : [];
  } catch (cause) {
    throw new Error(`cannot read ${printable(path)}: ${causeOf(cause)}`, { cause });
  }
  for (const entry of entries) {
    // Not `join`, which would take a `..` after a link back to where the link is.
    const inner = `${path.replace(/\/$/, '')}/${entry.name.toString()}`;
    if (!isUtf8(entry.name)) throw new Error(`cannot read ${printable(inner)}: its name is not UTF-8, so rename it`);
    if (entry.isFile() || entry.isDirectory()) checkReadable(inner);
  }
}

/** An archive of a file or a folder under this name, or without one, of what the folder holds. Links stay links. */
export function pack(
  path: string,
  name: string | undefined,
  count: (bytes: number) => void,
): AsyncIterable<Buffer> | Buffer[] {
  // Without the "./", tar takes a name that begins with "@" for an archive to unpack.
  const entries = (name === undefined ? fs.readdirSync(path) : [basename(path)]).map((entry) => `./${entry}`);
  if (entries.length === 0) return [END_OF_ARCHIVE];
  return create(
    {
      cwd: name === undefined ? path : dirname(path),
      strict: true,
      linkCache: new NoLinks(),
      maxReadSize: 256 * 1024,
      filter: (_, stats) =>
        stats instanceof fs.Stats && (stats.isFile() || stats.isDirectory() || stats.isSymbolicLink()),
      onWriteEntry(entry) {
        if (entry.type === 'File') count(entry.stat!.size);
        if (name !== undefined) entry.path = entry.path.replace(/^(\.\/)?[^/]+/, () => `./${name}`);
      },
    },
    entries,
  );
}

const lookAt = (path: string): fs.Stats | undefined => fs.lstatSync(path, { throwIfNoEntry: false });

/** A link that is in the way is replaced and never followed, since an earlier copy may have brought it. */
function moveInto(from: string, to: string, modes: ReadonlyMap<string, number>): void {
  const [moved, there] = [fs.lstatSync(from), lookAt(to)];
  if (there && !there.isSymbolicLink() && there.isDirectory() !== moved.isDirectory())
    throw new Error(
      `cannot replace the ${there.isDirectory() ? 'folder' : 'file'} ${to} with a ${there.isDirectory() ? 'file' : 'folder'}`,
    );
  if (moved.isDirectory()) {
    if (there?.isSymbolicLink()) fs.unlinkSync(to);
    if (!there?.isDirectory()) fs.mkdirSync(to, 0o700);
    for (const name of fs.readdirSync(from)) moveInto(join(from, name), join(to, name), modes);
  } else {
    fs.renameSync(from, to);
  }
  // A folder that was there keeps its own mode.
  if (!moved.isSymbolicLink() && !there?.isDirectory()) fs.chmodSync(to, (modes.get(from) ?? moved.mode) & 0o777);
}

/**
 * Unpacks an archive of one file or folder in the empty folder `staging`. Only once it is whole does it move into
 * `folder`, under `name`, or without one, as what it holds. Resolves to the size of its files.
 */
export async function receive(
  archive: AsyncIterable<Buffer>,
  { staging, folder, name }: { staging: string; folder: string; name: string | undefined },
): Promise<number> {
  const tree = new TreeWriter(staging, { maxBytes: Infinity });
  const modes = new Map<string, number>();
  let bytes = 0;
  const garbled = new Set<string>();
  await unpackTarStream(archive, tree, ({ mode, size, path: named }, path) => {
    if (garbled.has(path))
      throw new Error(`two names that are not UTF-8 would both be ${printable(named)}; pack them there with tar`);
    if (basename(path).includes(REPLACEMENT)) garbled.add(path);
    if (mode !== undefined) modes.set(path, mode);
    bytes += size;
  }).finally(() => tree.endFile());
  const [top, ...others] = fs.readdirSync(staging).map((entry) => join(staging, entry));
  const stats = top === undefined || others.length > 0 ? undefined : fs.lstatSync(top);
  if (!stats?.isDirectory() && !(stats?.isFile() && name !== undefined))
    throw new Error('the instance sent something other than one file or folder');
  if (name !== undefined) moveInto(top!, join(folder, name), modes);
  else for (const entry of fs.readdirSync(top!)) moveInto(join(top!, entry), join(folder, entry), modes);
  if (garbled.size > 0) warn(`names that are not UTF-8 now have ${REPLACEMENT} for some bytes: ${garbled.size} in all`);
  return bytes;
}
