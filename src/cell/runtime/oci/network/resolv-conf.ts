import { isIPv4 } from 'node:net';
import { peek } from '../../../../platform/files.js';

/** systemd's stub answers only the machine itself, and this file names the servers behind it. */
const BEHIND_STUB = '/run/systemd/resolve/resolv.conf';

export interface Resolver {
  /** Those that a container can reach as they are. */
  servers: string[];
  /** Set if there is none of those, and the machine's own is on loopback. */
  local: string | undefined;
  /** The `search` and `options` lines. */
  settings: string[];
}

function parse(text: string): Resolver {
  const all = [...text.matchAll(/^nameserver\s+(\S+)/gm)]
    .map(([, server]) => server!)
    .filter((server) => isIPv4(server));
  const servers = all.filter((server) => !server.startsWith('127.'));
  return {
    servers,
    local: servers.length > 0 ? undefined : all[0],
    settings: text.match(/^(search|domain|options)\s.*/gm) ?? [],
  };
}

export function machineResolver(): Resolver {
  const own = parse(peek('/etc/resolv.conf'));
  return own.local === '127.0.0.53' && parse(peek(BEHIND_STUB)).servers.length > 0 ? parse(peek(BEHIND_STUB)) : own;
}

export function resolvConf({ servers, local, settings }: Resolver, gateway: string): string {
  return [...(local ? [gateway] : servers).map((server) => `nameserver ${server}`), ...settings, ''].join('\n');
}
