// What the server has read from certificates, since a decision cannot parse one.
import { Table } from '../state/table.js';
import { MINUTE_NS, nsOf } from '../time.js';

/** A fault completes "The secret …". `names` are the hosts that it is for, in lower case. */
export type CertificateFacts =
  | { readonly startsAt: string; readonly endsAt: string; readonly names: readonly string[] }
  | { readonly fault: string };

/** The key of the one that the server was given as a file. */
export const SERVER_CERTIFICATE = 'server';

/** By the APP/NAME of the secret. */
export const certificateFacts = new Table<CertificateFacts>('certificate-facts', 'volatile');

/** A certificate's wildcard stands for one label. A route's stands for many, of which one covered name is enough. */
function covers(name: string, host: string): boolean {
  if (host.startsWith('*')) return name.endsWith(host.slice(1));
  // Clients take no wildcard straight under a top-level name, such as *.localhost.
  return name === host || (name === host.replace(/^[^.]+/, '*') && host.split('.').length > 2);
}

/** Why browsers would refuse it for one of these routes' hosts, to complete "The secret …". */
export function wrongHostIn({ names }: { names: readonly string[] }, hosts: readonly string[]): string | undefined {
  const missed = hosts.find((host) => !names.some((name) => covers(name, host)));
  return missed && `holds a certificate for ${names.slice(0, 10).join(', ') || 'no host name'}, not for ${missed}`;
}

/** The same, for any reason. */
export function flawOf(facts: CertificateFacts, hosts: readonly string[], nowNs: bigint): string | undefined {
  if ('fault' in facts) return facts.fault;
  if (nsOf(facts.endsAt) <= nowNs) return `holds a certificate that expired on ${facts.endsAt.slice(0, 10)}`;
  if (nsOf(facts.startsAt) > nowNs + 5n * MINUTE_NS)
    return `holds a certificate that is not valid before ${facts.startsAt}`;
  return wrongHostIn(facts, hosts);
}
