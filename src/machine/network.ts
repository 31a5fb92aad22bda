import { once } from 'node:events';
import { connect } from 'node:net';
import { networkInterfaces } from 'node:os';
import { withoutBrackets } from '../platform/addresses.js';
import { causeOf, codeOf } from '../platform/errors.js';
import { readIfThere } from './system.js';

const CONNECT_LIMIT_MS = 5000;

export function ownAddresses(): string[] {
  return Object.values(networkInterfaces()).flatMap((addresses = []) => addresses.map(({ address }) => address));
}

/** The IPv4 address of the interface that has the default route, or else of the first. */
export function mainAddress(): string | undefined {
  const [, routed] = /^(\S+)\t00000000\t/m.exec(readIfThere('/proc/net/route') ?? '') ?? [];
  const interfaces = networkInterfaces();
  const names = Object.keys(interfaces).filter((name) => !/^(skep|docker|br-|veth)/.test(name));
  return [...(routed ? [routed] : []), ...names]
    .flatMap((name) => interfaces[name] ?? [])
    .find(({ family, internal }) => family === 'IPv4' && !internal)?.address;
}

/** Opens a TCP connection and closes it. A refusal shows that nothing on the way drops packets. */
export async function probePort(
  host: string,
  port: number,
): Promise<{ answer: 'open' | 'refused' | 'none'; cause: string }> {
  const socket = connect({ host: withoutBrackets(host), port });
  try {
    await once(socket, 'connect', { signal: AbortSignal.timeout(CONNECT_LIMIT_MS) });
    return { answer: 'open', cause: '' };
  } catch (error) {
    const cause = codeOf(error) === 'ABORT_ERR' ? 'no answer in 5 s' : causeOf(error);
    return { answer: codeOf(error) === 'ECONNREFUSED' ? 'refused' : 'none', cause };
  } finally {
    socket.destroy();
  }
}

export function probeUrl(url: string): ReturnType<typeof probePort> {
  const { hostname, port, protocol } = new URL(url);
  return probePort(hostname, Number(port || (protocol === 'https:' ? 443 : 80)));
}
