// This machine's side of `skep cp`. An archive comes from a workload, so nothing in it chooses where anything goes.
import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { create } from 'tar';
import { unpackTarStream } from '../../platform/archive/tar.js';
import { TreeWriter } from '../../platform/archive/tree-writer.js';

const END_OF_ARCHIVE = Buffer.alloc(1024);

/** With this as its cache, `tar` stores each name of a file in full. A hard link would keep the name before renaming. */
class NoLinks extends Map<`${number}:${number}`, string> {
  override set(): this {
    return this;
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
  await unpackTarStream(archive, tree, ({ mode, size }, path) => {
    if (mode !== undefined) modes.set(path, mode);
    bytes += size;
  }).finally(() => tree.endFile());
  const [top, ...others] = fs.readdirSync(staging).map((entry) => join(staging, entry));
  const stats = top === undefined || others.length > 0 ? undefined : fs.lstatSync(top);
  if (!stats?.isDirectory() && !(stats?.isFile() && name !== undefined))
    throw new Error('the instance sent something else than the one file or folder');
  if (name !== undefined) moveInto(top!, join(folder, name), modes);
  else for (const entry of fs.readdirSync(top!)) moveInto(join(top!, entry), join(folder, entry), modes);
  return bytes;
}
