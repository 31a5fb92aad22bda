// The PROXY protocol, versions 1 and 2, by which a TCP balancer states the client's address before the client's bytes.
import { isIP, type Socket, SocketAddress } from 'node:net';
import { plainAddress } from '../platform/addresses.js';
import type { OpenConnection } from './connection-limit.js';
import type { ProxyParts } from './proxy-parts.js';

const V1_START = 'PROXY ';
const V1_MAX_BYTES = 107;
const V2_START = '\r\n\r\n\0\r\nQUIT\n';
const V2_FIXED_BYTES = 16;

/** Without an address, the connection is the balancer's own, such as a health check. */
type Header = { length: number; address?: string } | 'incomplete' | 'malformed';

function readVersion1(text: string): Header {
  const end = text.indexOf('\r\n');
  if (end < 0) return text.length < V1_MAX_BYTES ? 'incomplete' : 'malformed';
  const [, family, address = '', ...rest] = text.slice(0, end).split(' ');
  if (family === 'UNKNOWN') return { length: end + 2 };
  return family === `TCP${isIP(address)}` && isIP(address) > 0 && rest.length === 3
    ? { length: end + 2, address }
    : 'malformed';
}

function readVersion2(bytes: Buffer): Header {
  if (bytes.length < V2_FIXED_BYTES) return 'incomplete';
  const [command, family, length] = [bytes[12]!, bytes[13]! >> 4, V2_FIXED_BYTES + bytes.readUInt16BE(14)];
  if (command !== 0x20 && command !== 0x21) return 'malformed';
  if (bytes.length < length) return 'incomplete';
  if (command === 0x20 || (family !== 1 && family !== 2)) return { length };
  const addresses = bytes.subarray(V2_FIXED_BYTES, length);
  if (addresses.length < (family === 1 ? 12 : 36)) return 'malformed';
  if (family === 1) return { length, address: addresses.subarray(0, 4).join('.') };
  const groups = addresses.toString('hex', 0, 16).match(/.{4}/g)!;
  return { length, address: new SocketAddress({ address: groups.join(':'), family: 'ipv6' }).address };
}

/** A header of length 0 means that the connection starts with something else. */
function readProxyHeader(bytes: Buffer): Header {
  const text = bytes.toString('latin1', 0, V1_MAX_BYTES);
  if (text.startsWith(V1_START)) return readVersion1(text);
  if (text.startsWith(V2_START)) return readVersion2(bytes);
  return V1_START.startsWith(text) || V2_START.startsWith(text) ? 'incomplete' : { length: 0 };
}

/** A trusted balancer's connection, until it is clear whether it starts with a header. */
export class BalancerConnection implements OpenConnection {
  readonly pool = undefined;
  readonly awaitsClient = true;
  readonly expectsRequest = true;
  readonly busySinceMs = undefined;
  readonly progressAtMs: number;
  #bytes: Buffer = Buffer.alloc(0);

  constructor(
    private readonly socket: Socket,
    private readonly parts: ProxyParts,
    private readonly proceed: (client: string | undefined) => void,
  ) {
    this.progressAtMs = parts.clock.monotonicMs();
    parts.connections.add(this);
    socket.on('data', this.#received).on('end', this.destroy).on('close', this.destroy).resume();
  }

  tick(nowMs: number): void {
    if (nowMs - this.progressAtMs > this.parts.limits.headMs) this.destroy();
  }

  readonly destroy = (): void => {
    this.socket.destroy();
    this.parts.connections.remove(this);
  };

  readonly #received = (data: Buffer): void => {
    const { socket, parts } = this;
    this.#bytes = Buffer.concat([this.#bytes, data]);
    const header = readProxyHeader(this.#bytes);
    if (header === 'incomplete') return;
    if (header === 'malformed') {
      parts.accessLog?.writeUnread(
        { address: plainAddress(socket.remoteAddress ?? '') },
        400,
        'the PROXY header is malformed',
      );
      return this.destroy();
    }
    parts.connections.remove(this);
    socket.pause().off('data', this.#received).off('end', this.destroy).off('close', this.destroy);
    socket.unshift(this.#bytes.subarray(header.length));
    this.proceed(header.address && plainAddress(header.address));
  };
}
