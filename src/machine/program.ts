// The releases on this machine. Each has a folder of its own, so a running daemon never sees its files change.
import { existsSync, mkdirSync, readdirSync, readlinkSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { COMMAND, CURRENT_RELEASE, RELEASES_FOLDER } from './layout.js';
import { ownRelease, writeRelease } from './release.js';
import { run } from './system.js';

export function targetOf(link: string): string | undefined {
  try {
    return readlinkSync(link);
  } catch {
    return undefined;
  }
}

/** Resolves to the folder that holds this skep. */
export async function placeProgram(): Promise<string> {
  const own = ownRelease();
  if (own && existsSync(join(RELEASES_FOLDER, own.id))) return join(RELEASES_FOLDER, own.id);
  const draft = join(RELEASES_FOLDER, '.copy');
  rmSync(draft, { recursive: true, force: true });
  const folder = join(RELEASES_FOLDER, writeRelease(draft).id);
  // After a power cut, a folder that has its name is whole.
  await run('sync', ['--file-system', draft]);
  if (existsSync(folder)) rmSync(draft, { recursive: true });
  else renameSync(draft, folder);
  return folder;
}

function replaceLink(link: string, target: string): void {
  mkdirSync(dirname(link), { recursive: true });
  rmSync(`${link}.new`, { force: true });
  symlinkSync(target, `${link}.new`);
  renameSync(`${link}.new`, link);
}

export function makeCurrent(release: string): void {
  replaceLink(CURRENT_RELEASE, release);
  replaceLink(COMMAND, join(CURRENT_RELEASE, 'bin/skep'));
}

/** Spares a release whose Node still runs something, as it may a plain workload. */
export function removeReleasesBut(kept: readonly (string | undefined)[]): void {
  const programs = readdirSync('/proc').map((pid) => targetOf(`/proc/${pid}/exe`) ?? '');
  const inUse = programs.filter((path) => path.startsWith(RELEASES_FOLDER)).map((path) => dirname(dirname(path)));
  const spared = new Set([...kept, ...inUse].map((folder) => basename(folder ?? '')));
  for (const name of readdirSync(RELEASES_FOLDER)) {
    if (spared.has(name)) continue;
    // Renamed first, so that no half of one is ever taken for a release.
    const doomed = join(RELEASES_FOLDER, name.startsWith('.') ? name : `.old-${name}`);
    if (!name.startsWith('.')) renameSync(join(RELEASES_FOLDER, name), doomed);
    rmSync(doomed, { recursive: true, force: true });
  }
}
