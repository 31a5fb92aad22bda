import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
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

export function formatAddress({ host, port }: Address): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

/** Resolves to the address with the port that it got. `flag` is how the user can choose another. */
export async function listenOn(server: Server, address: Address, flag: string): Promise<Address> {
  try {
    await once(server.listen({ ...address, backlog: 4096 }), 'listening');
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
