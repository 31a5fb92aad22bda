import { readFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import type { MemberList } from '../client/members.js';
import { isLoopbackHost, plainAddress } from '../platform/addresses.js';

/** A cell gives each of its containers a route of its own, over an interface named `skep…`. */
function isLocalContainer(address: string): boolean {
  const destination = Buffer.from(address.split('.').map(Number)).reverse().toString('hex');
  try {
    return new RegExp(`^skep\\w+\t${destination}\t`, 'im').test(readFileSync('/proc/net/route', 'latin1'));
  } catch {
    return false;
  }
}

/** Whether a connection comes from this machine, one of its containers, or another machine of the cluster. */
export function isFromMember({ remoteAddress = '', localAddress }: Socket, { addresses }: MemberList): boolean {
  const address = plainAddress(remoteAddress);
  if (!addresses || addresses.has(address) || isLoopbackHost(address) || remoteAddress === localAddress) return true;
  return isLocalContainer(address);
}
