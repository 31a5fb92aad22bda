// The forms of the settings that say where providers come from.
import * as z from 'zod';
import { fullSource, providerHost } from '../../manifest/provider-source.js';

const wordsIn = (text: string): string[] => text.split(/[\s,]+/).filter(Boolean);

/** HOST, HOST/NAMESPACE or a whole address, in the form of a full address's beginning. */
function prefixOf(written: string): string | undefined {
  const parts = written.replace(/\/$/, '').split('/');
  const full = fullSource([...parts, 'x', 'x'].slice(0, Math.max(3, parts.length)).join('/'));
  return /[.:]|^localhost$/.test(parts[0]!) ? full?.split('/').slice(0, parts.length).join('/') : undefined;
}

export const allowedSources = z
  .string()
  .trim()
  .refine(
    (text) => text === 'none' || (wordsIn(text).length > 0 && wordsIn(text).every(prefixOf)),
    'must be "none", or a list of HOST, HOST/NAMESPACE or HOST/NAMESPACE/TYPE, such as registry.opentofu.org/hashicorp',
  )
  .transform((text) => (text === 'none' ? text : wordsIn(text).map(prefixOf).join(', ')));

export function isSourceAllowed(source: string, allowed: string | undefined): boolean {
  if (allowed === undefined) return true;
  return allowed !== 'none' && wordsIn(allowed).some((prefix) => `${source}/`.startsWith(`${prefix}/`));
}

function tokenEntries(text: string): [host: string | undefined, token: string][] {
  return wordsIn(text).map((word) => {
    const [, host = '', token = ''] = /^([^=]+)=([!-~]+)$/.exec(word) ?? [];
    return [providerHost(host), token];
  });
}

export const registryTokens = z
  .string()
  .trim()
  .refine((text) => tokenEntries(text).every(([host]) => host), 'must be a list of HOST=TOKEN');

export function tokenFor(host: string, tokens: string | undefined): string | undefined {
  return tokenEntries(tokens ?? '').find(([known]) => known === host)?.[1];
}
