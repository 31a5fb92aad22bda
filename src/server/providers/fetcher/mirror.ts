// Terraform's provider network mirror protocol. A mirror signs nothing: whoever names one trusts it.
import * as z from 'zod';
import { tokenFor } from '../../../api/settings/providers.js';
import { getJson, linkFrom } from './http.js';
import { knownHashes, type Origin } from './origin.js';

const index = z.object({ versions: z.record(z.string(), z.unknown()).nullish() });
const release = z.object({
  archives: z.record(z.string(), z.object({ url: z.string(), hashes: z.array(z.string()).nullish() })).nullish(),
});

export function mirrorOf(source: string, mirror: string, tokens: string | undefined): Origin {
  const { origin, pathname, host } = new URL(mirror);
  const at = (file: string): URL => new URL(`${origin}${pathname.replace(/\/$/, '')}/${source}/${file}`);
  const token = tokenFor(host, tokens);
  return {
    name: `the mirror at ${host}`,

    async versions() {
      const answer = await getJson(at('index.json'), token, index);
      return answer && { versions: Object.keys(answer.document.versions ?? {}), warnings: [] };
    },

    async offer(version, platform) {
      const answer = await getJson(at(`${version}.json`), token, release);
      const { [platform]: archive, ...rest } = answer?.document.archives ?? {};
      if (!answer || !archive) return undefined;
      const hashes = knownHashes(archive.hashes ?? []);
      if (archive.hashes?.length && hashes.length === 0)
        throw new Error('the mirror gives no checksum of a kind that skep knows (h1: or zh:)');
      return {
        url: linkFrom(answer.url, archive.url),
        hashes,
        others: knownHashes(Object.values(rest).flatMap((other) => other.hashes ?? [])),
        warnings: hashes.length > 0 ? [] : ['the mirror gives no checksum for it'],
      };
    },
  };
}
