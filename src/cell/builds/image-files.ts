// Images whose manifest, configuration and layers are files of a `BlobFolder`.
import { createReadStream, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import type { Blob, BlobFolder } from '../../platform/blob-folder.js';
import type { ImageSource } from '../runtime/oci/images/registry.js';

export const MANIFEST_TYPE = 'application/vnd.oci.image.manifest.v1+json';
const LAYER_TYPE = 'application/vnd.oci.image.layer.v1.tar';
/** Marks a layer that a build made, as against one of its base image. */
export const BUILT_LAYER = { 'skep.built': 'true' };

export interface StoredLayer extends Blob {
  mediaType: string;
  annotations?: Record<string, string>;
  /** The digest of its archive once that is no longer compressed. */
  diffId: string;
}

export interface StoredImage {
  config: Blob;
  layers: StoredLayer[];
}

export function diffIdsIn(config: Buffer): string[] {
  return (JSON.parse(config.toString()) as { rootfs?: { diff_ids?: string[] } }).rootfs?.diff_ids ?? [];
}

/** `digest` is of a manifest that has been checked, and not of an index. */
export function readImage(blobs: BlobFolder, digest: string): StoredImage {
  const { config, layers } = JSON.parse(readFileSync(blobs.pathOf(digest), 'utf8')) as StoredImage;
  const diffIds = diffIdsIn(readFileSync(blobs.pathOf(config.digest)));
  return { config, layers: layers.map((layer, at) => ({ ...layer, diffId: diffIds[at]! })) };
}

export function manifestOf({ config, layers }: StoredImage): Buffer {
  const described = layers.map(({ mediaType, digest, size, annotations }) => ({
    // A base image may have Docker's name for the same kind of archive.
    mediaType: LAYER_TYPE + (/[.+](gzip|zstd)$/.exec(mediaType)?.[0].replace('.', '+') ?? ''),
    ...{ digest, size, annotations },
  }));
  const settings = { mediaType: 'application/vnd.oci.image.config.v1+json', digest: config.digest, size: config.size };
  return Buffer.from(
    JSON.stringify({ schemaVersion: 2, mediaType: MANIFEST_TYPE, config: settings, layers: described }),
  );
}

export function sourceIn(blobs: BlobFolder): ImageSource {
  return {
    name: 'built',
    document: (_kind, digest) => readFile(blobs.pathOf(digest)),
    blob: (digest, start) => Promise.resolve(createReadStream(blobs.pathOf(digest), { start })),
  };
}
