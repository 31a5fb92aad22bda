// A manifest's `mounts`. Each container gets a copy of its own, which hides what the image has at that path.
import { lstatSync, mkdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import { MOUNTED_FILE } from '../../../model/conventions.js';
import { runScript } from '../../programs.js';
import { Refusal } from '../runtime.js';
import { Rooted } from './rooted.js';
import type { Bind } from './runc-config.js';
import type { ContainerUser } from './users.js';
import { copyFromImage } from './volume-filling.js';

interface Copy {
  /** The unpacked archive. */
  cached: string;
  /** Where the copy is made, on the machine. */
  from: string;
  to: string;
  keep: readonly string[];
}

export async function prepareCopy(
  { cached, from, to, keep }: Copy,
  owner: ContainerUser,
  withImage: ((use: (view: Rooted) => Promise<void>) => Promise<void>) | undefined,
): Promise<Bind[]> {
  const { uid, gid } = owner.onMachine;
  // A link is never mounted: the kernel would follow it on the machine.
  const isFile = lstatSync(join(cached, MOUNTED_FILE), { throwIfNoEntry: false })?.isFile();
  const script = 'cp -aT --reflink=auto -- "$1" "$2" && chown -RhP -- "$3" "$2" && chmod a+rX "$2"';
  await runScript(script, [isFile ? join(cached, MOUNTED_FILE) : cached, from, `${uid}:${gid}`]);
  const binds = [{ from, to }];
  for (const [index, inside] of keep.entries()) {
    const kept = { from: `${from}-kept-${index}`, to: posix.join(to, inside) };
    if (isFile || !kept.to.startsWith(`${to}/`)) throw new Refusal(`${inside} is no folder inside ${to}`);
    Rooted.at(from).makeFolder(inside, owner.onMachine);
    mkdirSync(kept.from);
    await withImage?.((view) => copyFromImage(view, kept.to, kept.from, owner));
    binds.push(kept);
  }
  return binds;
}
