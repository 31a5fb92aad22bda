// What the cell itself reads of a build's source.
import { createHash } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { lstat, readFile, realpath, stat } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { OUTSIDE_DOCKERFILE } from '../../model/conventions.js';
import { codeOf } from '../../platform/errors.js';
import { decodeText } from '../../platform/text.js';
import { Refusal } from '../runtime/runtime.js';
import type { Copied } from './dockerfile-checks.js';
import type { Bind } from './dockerfile.js';

const MAX_DOCKERFILE_BYTES = 2 ** 20;

/** A link must not lead the cell, which reads this as root, out of the source. */
async function fileIn(source: string, path: string): Promise<{ file: string; size: number } | undefined> {
  const file = await realpath(join(source, path)).catch(() => undefined);
  const stats = file?.startsWith(`${await realpath(source)}/`) ? await stat(file) : undefined;
  return stats?.isFile() ? { file: file!, size: stats.size } : undefined;
}

export async function readDockerfile(source: string, path: string): Promise<string> {
  const found = await fileIn(source, path);
  if (!found) throw new Refusal(`the source has no file ${path}. Check "build.dockerfile" and .skepignore.`);
  if (found.size > MAX_DOCKERFILE_BYTES) throw new Refusal(`${path} is larger than 1 MiB`);
  return decodeText(await readFile(found.file));
}

/** The file is often there on the user's machine, so buildah's "no such file" would mislead. */
export async function checkCopies(copies: readonly Copied[], source: string): Promise<void> {
  for (const { path, line } of copies) {
    const fault = await lstat(join(source, posix.resolve('/', path))).then(() => undefined, codeOf);
    if (fault !== 'ENOENT') continue;
    throw new Refusal(
      `line ${line + 1} of the Dockerfile copies ${path}, which the source lacks. skep never uploads .env, .git or the manifest, nor what .skepignore or .dockerignore names.`,
    );
  }
}

/** From the first ignore file that the source has, in buildah's order. */
export async function ignoreRulesOf(source: string, dockerfile: string): Promise<string> {
  const names = [`${dockerfile}.dockerignore`, '.containerignore', '.dockerignore'];
  const file = names.find((path) => existsSync(join(source, path)));
  return `${file ? await readDockerfile(source, file) : ''}\n${OUTSIDE_DOCKERFILE}*\n`;
}

/** For each bind mount, a key that changes whenever its files may have: a file's own, or else the build's. */
export async function keysOf(binds: readonly Bind[], source: string, buildId: string): Promise<Map<Bind, string>> {
  const keys = new Map<Bind, string>();
  for (const bind of binds) {
    const found = bind.path === undefined ? undefined : await fileIn(source, bind.path);
    const hash = createHash('sha256');
    for await (const chunk of found ? createReadStream(found.file) : [buildId]) hash.update(chunk as Buffer | string);
    keys.set(bind, hash.digest('hex').slice(0, 24));
  }
  return keys;
}
