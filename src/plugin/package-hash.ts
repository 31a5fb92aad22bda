// The checksums of a provider's package, as Terraform's lock files, registries and mirrors write them.
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';

export async function sha256OfFile(path: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 20 })) hash.update(chunk as Buffer);
  return hash.digest('hex');
}

/** Of the zip's own bytes. */
export const zipHash = (sha256: string): string => `zh:${sha256}`;

/** Of the names and contents, however they were packed. It is the SHA-256 of a listing in the form of `sha256sum`. */
export function contentHash(files: Iterable<readonly [name: string, sha256: string]>): string {
  const listing = [...files]
    .sort(([one], [other]) => Buffer.compare(Buffer.from(one), Buffer.from(other)))
    .map(([name, sha256]) => `${sha256}  ${name}\n`);
  return `h1:${createHash('sha256').update(listing.join('')).digest('base64')}`;
}
