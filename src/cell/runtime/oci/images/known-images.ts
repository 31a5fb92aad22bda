import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFile } from '../../../../platform/files.js';
import type { Image } from './manifests.js';
import type { Reference } from './reference.js';

const MAX_KEPT = 4000;
/** Part of each key. Version 1 had none, and lacks an image's stop signal, volumes, check and `diffId`s. */
const VERSION = 2;

/**
 * A cache key. Each includes the credentials or the app, so the cache never gives out an image that a registry
 * refused.
 */
export type ImageKey = readonly unknown[];

export const keys = {
  /** What the registry last said of this name. */
  seen: ({ registry, repositories, version, credentials }: Reference): ImageKey => [
    VERSION,
    'seen',
    registry,
    repositories,
    version,
    credentials,
  ],
  /** What last ran under this name. */
  pulled: (reference: Reference): ImageKey => keys.seen(reference).with(1, 'pulled'),
  /** The same, as version 1 kept it. */
  inherited: (reference: Reference): ImageKey => keys.seen(reference).slice(2),
  /** An image that a registry once gave this app, whatever has become of its credentials since. */
  granted: (app: string, digest: string): ImageKey => [VERSION, 'granted', app, digest],
};

/** Descriptions of images, a file for each key. The least recently used go first. */
export class KnownImages {
  constructor(private readonly folder: string) {
    mkdirSync(folder, { recursive: true });
  }

  get(key: ImageKey): Image | undefined {
    try {
      const image = JSON.parse(readFileSync(this.#fileOf(key), 'utf8')) as Image;
      utimesSync(this.#fileOf(key), new Date(), new Date());
      return image;
    } catch {
      return undefined;
    }
  }

  keep(key: ImageKey, image: Image): void {
    const [file, text] = [this.#fileOf(key), JSON.stringify(image)];
    if (JSON.stringify(this.get(key)) === text) return;
    replaceFile(file, text);
    const files = readdirSync(this.folder).map((name) => join(this.folder, name));
    if (files.length <= MAX_KEPT) return;
    const [oldest] = files
      .map((path) => ({ path, timeMs: statSync(path).mtimeMs }))
      .sort((a, b) => a.timeMs - b.timeMs);
    rmSync(oldest!.path);
  }

  #fileOf(key: ImageKey): string {
    return join(this.folder, createHash('sha256').update(JSON.stringify(key)).digest('hex'));
  }
}
