// How the images of a revision are shown.
import type { AppStatus } from '../../api/apps/status.js';
import { type ImageStatus, shortDigest } from '../../api/images.js';
import { printable, warn } from '../output/style.js';
import { formatTable } from '../output/table.js';

/** Such as `postgres:17@sha256:0123456789ab`. */
export function describeImage({ image, digest }: ImageStatus): string {
  return digest === undefined ? image : `${image.replace(/@.*/, '')}@${shortDigest(digest)}`;
}

export function printImages(revisions: AppStatus['revisions']): void {
  const rows = revisions.flatMap(({ number, images = [] }) =>
    images.map((image) => [image.name, String(number), printable(describeImage(image))]),
  );
  if (rows.length > 0) process.stdout.write(`\n${formatTable(['NAME', 'REVISION', 'IMAGE'], rows)}`);
}

function warningsIn(images: readonly ImageStatus[] = []): string[] {
  return images.flatMap(({ name, warnings }) => warnings.map((warning) => `${name}: ${printable(warning)}`));
}

export type ImageWarner = (images: readonly ImageStatus[] | undefined) => void;

/** It prints each warning once, however often it is shown it. */
export function imageWarner(): ImageWarner {
  const told = new Set<string>();
  return (images) => {
    for (const warning of warningsIn(images)) {
      if (!told.has(warning)) warn(warning);
      told.add(warning);
    }
  };
}
