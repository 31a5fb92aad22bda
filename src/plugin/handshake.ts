/** A version of Terraform's plugin protocol. */
export type Protocol = 4 | 5 | 6;

export const MAGIC_COOKIE_NAME = 'TF_PLUGIN_MAGIC_COOKIE';
export const MAGIC_COOKIE = 'd602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2';

/** What a host and a plugin must agree on. `protocolVersion` holds when the host offers no list, as Terraform 0.11 does not. */
export const HANDSHAKE = Object.freeze({
  protocolVersion: 4,
  magicCookieKey: MAGIC_COOKIE_NAME,
  magicCookieValue: MAGIC_COOKIE,
} as const);

/** The names under which a protocol 4 host asks a process for each kind of plugin. */
export const PROVIDER_PLUGIN_NAME = 'provider';
export const PROVISIONER_PLUGIN_NAME = 'provisioner';

export const MAX_MESSAGE_BYTES = 256 * 1024 * 1024;
export const TOO_LARGE = 'a message is over the limit of 256 MiB';

/** What a plugin says in its first line of output. */
export interface Handshake {
  protocol: Protocol;
  socketPath: string;
  /** DER. Present when the plugin serves TLS. */
  certificate?: Buffer;
}

const transportOf = (protocol: number): string => (protocol === 4 ? 'netrpc' : 'grpc');

export function formatHandshake({ protocol, socketPath, certificate }: Handshake): string {
  // Go reads the certificate as base64 without padding.
  const encoded = certificate?.toString('base64').replaceAll('=', '') ?? '';
  return `1|${protocol}|unix|${socketPath}|${transportOf(protocol)}|${encoded}\n`;
}

/** Throws an error whose message is meant to follow the plugin's name. */
export function parseHandshake(line: string, offered: readonly Protocol[]): Handshake {
  const [core, version = '', network, socketPath, transport = 'netrpc', certificate] = line.trim().split('|');
  if (core !== '1' || !/^\d+$/.test(version) || !socketPath) {
    throw new Error(`printed ${JSON.stringify(line.slice(0, 200))} in place of a handshake`);
  }
  const protocol = offered.find((candidate) => candidate === Number(version));
  if (protocol === undefined)
    throw new Error(`speaks protocol ${version}, and this host asked for ${offered.join(' or ')}`);
  if (network !== 'unix') throw new Error(`listens on ${network}, and only Unix sockets are supported`);
  if (transport !== transportOf(protocol))
    throw new Error(`offers protocol ${protocol} over ${transport}, which is not defined`);
  return { protocol, socketPath, certificate: certificate ? Buffer.from(certificate, 'base64') : undefined };
}
