// Terraform's service discovery and provider registry protocol, with the checks that OpenTofu makes.
import * as z from 'zod';
import { tokenFor } from '../../../api/settings/providers.js';
import { DEFAULT_PROVIDER_REGISTRY, partsOf } from '../../../manifest/provider-source.js';
import { zipHash } from '../../../plugin/package-hash.js';
import { FetchError, type Origins } from '../order.js';
import { getFile, getJson, linkFrom } from './http.js';
import { knownHashes, type Offer, type Origin } from './origin.js';
import { checkSignature } from './signature.js';

const MAX_WARNINGS = 5;
const MAX_WARNING_CHARACTERS = 500;

const services = z.object({ 'providers.v1': z.string().optional() });
const versionList = z.object({
  versions: z.array(z.object({ version: z.string() })).nullish(),
  warnings: z.array(z.string()).nullish(),
});
const download = z.object({
  protocols: z.array(z.string()).nullish(),
  os: z.string(),
  arch: z.string(),
  filename: z.string(),
  download_url: z.string(),
  shasum: z.hash('sha256'),
  shasums_url: z.string(),
  shasums_signature_url: z.string(),
  signing_keys: z.object({ gpg_public_keys: z.array(z.object({ ascii_armor: z.string() })).nullish() }).nullish(),
  /** OpenTofu's addition: every platform's checksums and size. */
  packages: z.record(z.string(), z.object({ hashes: z.array(z.string()), package_size: z.number() })).nullish(),
});
type Download = z.infer<typeof download>;

export function discoveryUrl(host: string, { defaultRegistry }: Pick<Origins, 'defaultRegistry'> = {}): URL {
  const asked = (host === DEFAULT_PROVIDER_REGISTRY && defaultRegistry) || host;
  return new URL(`https://${asked}/.well-known/terraform.json`);
}

function checkListed(sums: Buffer, { filename, shasum }: Download): string[] {
  const lines = sums
    .toString()
    .split('\n')
    .map((line) => line.trim().split(/\s+/));
  const listed = lines.find(([, name]) => name === filename)?.[0];
  if (listed === undefined) throw new Error(`its SHA256SUMS does not list ${filename}`);
  if (listed.toLowerCase() !== shasum.toLowerCase())
    throw new Error(`its SHA256SUMS has another checksum for ${filename} than the registry gives`);
  return lines.flatMap(([sum = '']) => (/^[0-9a-f]{64}$/i.test(sum) ? zipHash(sum.toLowerCase()) : []));
}

/** The size that the registry promises, if it lists its packages. */
function checkPackages({ packages, shasum }: Download, platform: string): number | undefined {
  if (Object.keys(packages ?? {}).length === 0) return undefined;
  const { hashes = [], package_size: bytes = 0 } = packages![platform] ?? {};
  const zips = hashes.filter((hash) => hash.startsWith('zh:'));
  if (bytes > 0 && zips.length > 0 && zips.every((hash) => hash === zipHash(shasum))) return bytes;
  throw new Error(`the registry's list of packages disagrees with the rest of its answer for ${platform}`);
}

async function offerIn(answer: Download, url: URL, platform: string, policy: Policy): Promise<Offer> {
  if (`${answer.os}_${answer.arch}` !== platform)
    throw new Error(`the registry offers a package for ${answer.os}_${answer.arch} in place of one for ${platform}`);
  if (answer.protocols?.length && !answer.protocols.some((protocol) => /^[456](\.|$)/.test(protocol))) {
    const cause = `this version speaks protocol ${answer.protocols.join(', ')}, and skep speaks 4, 5 and 6`;
    throw new FetchError(cause, 'version');
  }
  const bytes = checkPackages(answer, platform);
  const sums = await getFile(linkFrom(url, answer.shasums_url));
  const listed = checkListed(sums, answer);
  const keys = (answer.signing_keys?.gpg_public_keys ?? []).map((key) => key.ascii_armor);
  const own = zipHash(answer.shasum.toLowerCase());
  const reported = Object.entries(answer.packages ?? {}).flatMap(([at, { hashes }]) => (at === platform ? [] : hashes));
  const others = knownHashes([...listed, ...reported]).filter((hash) => hash !== own);
  const offer = { url: linkFrom(url, answer.download_url), hashes: [own], others, bytes };
  if (keys.length === 0) {
    if (!policy.mayLackKeys) throw new Error('the registry gives no key to check its signature with');
    return { ...offer, warnings: ['the registry has no key for it, so its signature was not checked'] };
  }
  const signature = await getFile(linkFrom(url, answer.shasums_signature_url));
  const { keyId, isExpired } = await checkSignature(sums, signature, keys);
  if (!isExpired) return { ...offer, signedBy: keyId, warnings: [] };
  const expiry = `the key ${keyId} that signed it, or the signature, has expired`;
  if (!policy.mayBeExpired) throw new Error(`${expiry}, and the setting providers.strict is on`);
  return { ...offer, signedBy: keyId, warnings: [expiry] };
}

interface Policy {
  readonly mayLackKeys: boolean;
  readonly mayBeExpired: boolean;
}

export async function registryOf(source: string, origins: Origins): Promise<Origin> {
  const { host, namespace, type } = partsOf(source);
  const token = tokenFor(host, origins.tokens);
  const discovered = await getJson(discoveryUrl(host, origins), token, services);
  const service = discovered?.document['providers.v1'];
  if (!discovered || service === undefined) throw new FetchError(`${host} is not a registry of providers`, 'source');
  const base = linkFrom(discovered.url, service);
  const at = (path: string): URL => new URL(`${namespace}/${type}/${path}`, base);
  // OpenTofu's own registry lists providers whose authors have given it no key, and only it may.
  const policy = {
    mayLackKeys: host === DEFAULT_PROVIDER_REGISTRY && !origins.isStrict,
    mayBeExpired: !origins.isStrict,
  };
  return {
    name: `the registry ${host}`,

    async versions() {
      const answer = await getJson(at('versions'), token, versionList);
      if (!answer) return undefined;
      const { versions, warnings } = answer.document;
      return {
        versions: (versions ?? []).map(({ version }) => version),
        warnings: (warnings ?? []).slice(0, MAX_WARNINGS).map((text) => text.slice(0, MAX_WARNING_CHARACTERS)),
      };
    },

    async offer(version, platform) {
      const answer = await getJson(at(`${version}/download/${platform.replace('_', '/')}`), token, download);
      return answer && offerIn(answer.document, answer.url, platform, policy);
    },
  };
}
