// Unpacked packages, one to a folder: `files/` as the zip had them, and `entry.json`. Any of it may be deleted.
import { createHash } from 'node:crypto';
import { lstat, readdir, readFile, rename, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import type { ProviderPin } from '../../core/apps/resources/records.js';
import { partsOf } from '../../manifest/provider-source.js';

/** Of the packages that nothing pins, such as those of plans that were not applied. */
const KEPT_UNPINNED = 8;

const description = z.object({
  format: z.literal(1),
  source: z.string(),
  version: z.string(),
  /** The zip's `h1:` and `zh:`. */
  hashes: z.tuple([z.string(), z.string()]),
  /** The `h1:` of `files/`, which unlike the zip's counts no folders. */
  unpacked: z.string(),
  /** While the files have this, they need not be read to know that they are unchanged. */
  stamp: z.string(),
  program: z.string(),
});
export type Description = z.infer<typeof description>;
export type Entry = Description & { readonly folder: string };

export const filesOf = (folder: string): string => join(folder, 'files');
export const descriptionOf = (folder: string): string => join(folder, 'entry.json');
export const programOf = ({ folder, program }: Entry): string => join(filesOf(folder), program);

const prefixOf = (source: string, version: string): string => `${partsOf(source).type}_${version}_`;

export function folderFor(cache: string, { source, version, hashes }: Description): string {
  const id = createHash('sha256').update(`${source} ${hashes[0]}`).digest('hex').slice(0, 24);
  return join(cache, prefixOf(source, version) + id);
}

export async function stampOf(folder: string): Promise<string> {
  const stamp = createHash('sha256');
  for (const name of (await readdir(filesOf(folder), { recursive: true })).sort()) {
    const { size, mode, ctimeMs } = await lstat(join(filesOf(folder), name));
    stamp.update(`${name} ${size} ${mode} ${ctimeMs}\n`);
  }
  return stamp.digest('hex');
}

export async function isUntouched({ folder, stamp }: Entry): Promise<boolean> {
  return (await stampOf(folder).catch(() => undefined)) === stamp;
}

/** One that cannot be read, or is in a later format, counts as absent. */
async function entryIn(folder: string): Promise<Entry | undefined> {
  try {
    return { ...description.parse(JSON.parse(await readFile(descriptionOf(folder), 'utf8'))), folder };
  } catch {
    return undefined;
  }
}

export async function entriesFor(cache: string, source: string, version: string): Promise<Entry[]> {
  const names = (await readdir(cache).catch(() => [])).filter((name) => name.startsWith(prefixOf(source, version)));
  const entries = await Promise.all(names.map((name) => entryIn(join(cache, name))));
  return entries.filter((entry): entry is Entry => entry?.source === source && entry.version === version);
}

/** On another platform than the one that it was pinned on, a package must be one of those that were listed then. */
export function fitsPin(pin: ProviderPin, hashes: readonly string[], platform: string): boolean {
  return hashes.some((hash) => (platform === pin.platform ? hash === pin.checksum : pin.others.includes(hash)));
}

export async function markUsed({ folder }: Entry): Promise<void> {
  await utimes(folder, new Date(), new Date()).catch(() => {});
}

/** Removes what a crash left, and the packages that are neither pinned nor among the last used. */
export async function sweep(
  cache: string,
  { isPinned, isDraft }: { isPinned: (entry: Entry) => boolean; isDraft: (folder: string) => boolean },
): Promise<void> {
  const unpinned: { folder: string; usedMs: number }[] = [];
  for (const folder of (await readdir(cache)).map((name) => join(cache, name))) {
    if (isDraft(folder)) continue;
    const entry = await entryIn(folder);
    if (!entry || folder !== folderFor(cache, entry)) await rm(folder, { recursive: true, force: true });
    else if (!isPinned(entry)) unpinned.push({ folder, usedMs: (await stat(folder)).mtimeMs });
  }
  for (const { folder } of unpinned.sort((one, other) => other.usedMs - one.usedMs).slice(KEPT_UNPINNED)) {
    // Out of reach at once, so that nobody starts a program that has lost half of its files.
    await rename(folder, `${folder}.gone`);
    await rm(`${folder}.gone`, { recursive: true, force: true });
  }
}
