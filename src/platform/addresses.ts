import { once } from 'node:events';
import type { AddressInfo, Server, Socket } from 'node:net';
import { causeOf } from './errors.js';

export interface Address {
  readonly host: string;
  /** 0 lets the system choose. */
  readonly port: number;
}

export function isLoopbackHost(host: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}

/** A socket that listens on `::` shows an IPv4 peer in the form of IPv6. */
export function plainAddress(address: string): string {
  return address.replace(/^::ffff:(?=\d+\.)/, '');
}

/** A URL has an IPv6 address in brackets, which a socket does not take. */
export function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}

export function formatAddress({ host, port }: Address): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

const BACKLOG = 4096;

/** `::` means every address, also on a machine without IPv6. `open` is a socket that listens there already. */
export function startListening(server: Server, { host, port }: Address, open?: Socket): Server {
  if (open) return server.listen(open, BACKLOG);
  return server.listen({ host: host === '::' ? undefined : host, port, backlog: BACKLOG });
}

/** Resolves to the address with the port that it got. `flag` is how the user can choose another. */
export async function listenOn(server: Server, address: Address, flag: string, open?: Socket): Promise<Address> {
  try {
    await once(startListening(server, address, open), 'listening');
  } catch (cause) {
    throw new Error(
      `cannot listen on ${formatAddress(address)}: ${causeOf(cause)}. Choose another address with ${flag}.`,
      {
        cause,
      },
    );
  }
  return { host: address.host, port: (server.address() as AddressInfo).port };
}
