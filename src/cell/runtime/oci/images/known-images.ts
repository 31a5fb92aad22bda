import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describeImage, type Image } from './manifests.js';
import type { Reference } from './reference.js';
import { NotFound, Repository, Unavailable } from './registry.js';

const MAX_KEPT = 1000;

export interface Resolved {
  image: Image;
  repository: Repository;
}

/** What each name last led to. A name counts with its credentials, so that it is no way round a registry's refusal. */
export class KnownImages {
  constructor(private readonly folder: string) {
    mkdirSync(folder, { recursive: true });
  }

  /** A tag is looked up each time. While its registry is down, services must still restart. */
  async resolve(reference: Reference, signal: AbortSignal, say: (line: string) => void): Promise<Resolved> {
    const { registry, repositories, version, credentials } = reference;
    const file = join(
      this.folder,
      createHash('sha256')
        .update(JSON.stringify([registry, repositories, version, credentials]))
        .digest('hex'),
    );
    const open = (name: string): Repository => new Repository(registry, name, credentials, signal);
    const known = readImage(file);
    try {
      if (known) {
        const repository = open(known.repository);
        const isCurrent = version === known.digest || (await repository.manifestDigest(version)) === known.digest;
        if (isCurrent) return { image: known, repository };
      }
      const resolved = await lookUp(repositories, version, open);
      this.#keep(file, resolved.image);
      return resolved;
    } catch (error) {
      if (!known || !(error instanceof Unavailable) || signal.aborted) throw error;
      say(`Using the image that was last pulled as ${reference.name}: ${error.message}`);
      return { image: known, repository: open(known.repository) };
    }
  }

  #keep(file: string, image: Image): void {
    writeFileSync(file, JSON.stringify(image));
    const files = readdirSync(this.folder).map((name) => join(this.folder, name));
    if (files.length <= MAX_KEPT) return;
    const [oldest] = files
      .map((path) => ({ path, timeMs: statSync(path).mtimeMs }))
      .sort((a, b) => a.timeMs - b.timeMs);
    rmSync(oldest!.path);
  }
}

async function lookUp(
  [name, ...others]: string[],
  version: string,
  open: (name: string) => Repository,
): Promise<Resolved> {
  const repository = open(name!);
  try {
    return { image: { ...(await describeImage(repository, version)), repository: name! }, repository };
  } catch (error) {
    if (error instanceof NotFound && others.length > 0) return lookUp(others, version, open);
    throw error;
  }
}

function readImage(file: string): Image | undefined {
  try {
    return JSON.parse(readFileSync(file, 'utf8')) as Image;
  } catch {
    return undefined;
  }
}
