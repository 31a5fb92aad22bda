// Files of a sandbox. For another user than the cell's, a helper does the work under that user, so that a link which
// the workload planted leads nowhere that the workload could not go itself.
import { spawn } from 'node:child_process';
import { constants } from 'node:fs';
import * as fs from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { codeOf } from '../../../platform/errors.js';
import { runScript, searchPath } from '../../programs.js';
import { contentFrom } from '../read-as.js';
import type { User } from './users.js';
import { becomeUser } from './workload-script.js';

const COPIES_AT_ONCE = 16;

export async function copyIn(folder: string, to: string, user: User | undefined): Promise<void> {
  if (!user) {
    await fs.mkdir(to, { recursive: true });
    return copyContents(folder, to);
  }
  const script = `cd "$1" && to=$2 && shift 2 && "$@" mkdir -p "$to" && if [ -n "$(ls -A)" ]; then
    find . -mindepth 1 -maxdepth 1 -print0 | tar -c --null -T - | "$@" tar -xp -C "$to"; fi`;
  return runScript(script, [folder, to, ...becomeUser(user)]);
}

/** Whatever is in the way is replaced and never followed, so one archive's link cannot lead the next one outside. */
async function copyContents(from: string, to: string): Promise<void> {
  const entries = await fs.readdir(from, { withFileTypes: true });
  const leaves = entries.filter((entry) => !entry.isDirectory());
  for (let at = 0; at < leaves.length; at += COPIES_AT_ONCE) {
    const batch = leaves.slice(at, at + COPIES_AT_ONCE);
    await Promise.all(batch.map((leaf) => copyLeaf(join(from, leaf.name), join(to, leaf.name), leaf.isSymbolicLink())));
  }
  for (const { name } of entries.filter((entry) => entry.isDirectory())) {
    const [source, target] = [join(from, name), join(to, name)];
    const { mode } = await fs.stat(source);
    await fs.mkdir(target, { mode }).catch(async (error: unknown) => {
      if (codeOf(error) !== 'EEXIST') throw error;
      if ((await fs.lstat(target)).isDirectory()) return;
      await fs.unlink(target);
      await fs.mkdir(target, { mode });
    });
    await copyContents(source, target);
  }
}

async function copyLeaf(source: string, target: string, isLink: boolean): Promise<void> {
  const make = async (): Promise<void> =>
    isLink
      ? fs.symlink(await fs.readlink(source), target)
      : fs.copyFile(source, target, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  await make().catch(async (error: unknown) => {
    if (codeOf(error) !== 'EEXIST') throw error;
    await fs.unlink(target);
    await make();
  });
}

export async function writeFile(path: string, content: string, user: User | undefined, mode?: number): Promise<void> {
  if (user) {
    // With a mode, it is never more open than that.
    const write = mode === undefined ? 'cat >"$2"' : `umask 077 && cat >"$2" && chmod ${mode.toString(8)} "$2"`;
    const script = `mkdir -p "$1" && rm -f "$2" && ${write}`;
    return runScript('exec "$@"', [...becomeUser(user), '/bin/sh', '-c', script, 'sh', dirname(path), path], {
      input: content,
    });
  }
  await fs.mkdir(dirname(path), { recursive: true });
  await fs.rm(path, { force: true });
  await fs.writeFile(path, content, { mode: mode ?? 0o644, flag: 'wx' });
  if (mode !== undefined) await fs.chmod(path, mode);
}

/** A reader finds the old content or the new, and only that user can read it. */
export async function replaceSecret(path: string, content: string, user: User | undefined): Promise<void> {
  const draft = `${path}.new`;
  await writeFile(draft, content, user, 0o600);
  await (user ? runScript('exec "$@"', [...becomeUser(user), 'mv', '-fT', draft, path]) : fs.rename(draft, path));
}

/** Replaces whatever is at the path, such as a folder that came with the source. */
export function link(path: string, target: string, user: User | undefined): Promise<void> {
  const script = '[ "$(readlink "$2")" = "$3" ] || { mkdir -p "$1" && rm -rf "$2" && ln -s "$3" "$2"; }';
  const command = ['/bin/sh', '-c', script, 'sh', dirname(path), path, target];
  return runScript('exec "$@"', [...(user ? becomeUser(user) : []), ...command]);
}

export async function readFile(path: string, user: User | undefined): Promise<Readable> {
  if (user) return readFileAs(path, user);
  // Without O_NONBLOCK, opening a FIFO would hold one of Node's few threads for ever.
  const file = await fs.open(path, constants.O_RDONLY | constants.O_NONBLOCK);
  if ((await file.stat()).isFile()) return file.createReadStream();
  await file.close();
  throw new Error(`${path} is not a regular file`);
}

function readFileAs(path: string, user: User): Readable {
  const [program, ...args] = [...becomeUser(user), '/bin/sh', '-c', '[ -f "$1" ] && exec cat "$1"', 'sh', path];
  const child = spawn(program, args, { cwd: '/', env: { PATH: searchPath() }, stdio: ['ignore', 'pipe', 'ignore'] });
  return contentFrom(child, user.name, path);
}
