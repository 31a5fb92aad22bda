// The files that registries and mirrors want of a release, under the names that they expect.
import { createWriteStream, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { ZipFile } from 'yazl';
import * as z from 'zod';
import { readIfThere, run } from '../../../machine/system.js';
import { replaceFile, replaceFileWith } from '../../../platform/files.js';
import { contentHash, sha256OfFile, zipHash } from '../../../plugin/package-hash.js';
import type { Subject } from './subject.js';

/** The same files give the same zip, so that building again does not break anybody's lock file. */
const NO_TIME = { mtime: new Date(2000, 0, 1), forceDosTimestamp: true };

export interface Archive {
  readonly platform: string;
  readonly file: string;
  readonly sha256: string;
  readonly h1: string;
}

const stemOf = ({ name, version }: Subject): string => `terraform-provider-${name}_${version}`;
const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

/** `others` are the paths of the files that go with the program, by their names in the zip. */
export async function writeArchive(
  out: string,
  subject: Subject,
  platform: string,
  { program, others }: { program: string; others: ReadonlyMap<string, string> },
): Promise<Archive> {
  const file = `${stemOf(subject)}_${platform}.zip`;
  const entries: [string, string][] = [[basename(program), program], ...others];
  const sums = await Promise.all(entries.map(async ([name, path]) => [name, await sha256OfFile(path)] as const));
  await replaceFileWith(join(out, file), async (draft) => {
    const zip = new ZipFile();
    for (const [name, path] of entries)
      zip.addFile(path, name, { ...NO_TIME, mode: path === program ? 0o100755 : 0o100644 });
    zip.end();
    await pipeline(zip.outputStream, createWriteStream(draft));
  });
  return { platform, file, sha256: await sha256OfFile(join(out, file)), h1: contentHash(sums) };
}

/** Resolves to the path of the checksums. */
export async function writeRegistryFiles(
  out: string,
  subject: Subject,
  archives: readonly Archive[],
  protocols: readonly number[],
): Promise<string> {
  const [manifest, sums] = [`${stemOf(subject)}_manifest.json`, join(out, `${stemOf(subject)}_SHA256SUMS`)];
  const metadata = { protocol_versions: protocols.map((protocol) => `${protocol}.0`) };
  replaceFile(join(out, manifest), json({ version: 1, metadata }), { mode: 0o644 });
  const listed = [...archives, { file: manifest, sha256: await sha256OfFile(join(out, manifest)) }];
  // It would be that of an earlier build.
  rmSync(`${sums}.sig`, { force: true });
  replaceFile(sums, listed.map(({ file, sha256 }) => `${sha256}  ${file}\n`).join(''), { mode: 0o644 });
  return sums;
}

export async function signChecksums(sums: string, key: string): Promise<void> {
  const args = ['--local-user', key, '--no-armor', '--output', `${sums}.sig`, '--detach-sign', sums];
  await run('gpg', args, { PATH: process.env.PATH }, process.cwd());
}

/** The versions that a mirror's folder already lists. Throws rather than have another `index.json` overwritten. */
export function mirroredVersions(out: string): Record<string, unknown> {
  const path = join(out, 'index.json');
  const text = readIfThere(path) ?? '{ "versions": {} }';
  try {
    return z.object({ versions: z.record(z.string(), z.unknown()) }).parse(JSON.parse(text)).versions;
  } catch (cause) {
    throw new Error(`${path} is not a mirror's list of versions. Choose another folder with --out.`, { cause });
  }
}

export function writeMirrorFiles(out: string, { version }: Subject, archives: readonly Archive[]): void {
  const listed = archives.map(
    ({ platform, file, sha256, h1 }) => [platform, { url: file, hashes: [h1, zipHash(sha256)] }] as const,
  );
  replaceFile(join(out, `${version}.json`), json({ archives: Object.fromEntries(listed) }), { mode: 0o644 });
  replaceFile(join(out, 'index.json'), json({ versions: { ...mirroredVersions(out), [version]: {} } }), {
    mode: 0o644,
  });
}
