// Which peers answer. A datagram to a peer's own address is answered by its kernel or by WireGuard's keepalive, so the
// peer's cell need not run.
import { createSocket } from 'node:dgram';
import type { AddressRange } from '../../api/ipv4.js';
import { gatewayOf } from '../../api/network/layout.js';

const DISCARD_PORT = 9;
/** The message that begins a handshake. A peer that hears nothing from here sends only those. */
const GREETING_BYTES = 148;
/** Behind a firewall only the keepalive answers, and that waits 10 s. */
const SILENT_AFTER_MS = 12_000;

export interface Peer {
  readonly cellId: string;
  readonly publicKey: string;
  readonly address: string;
  readonly port: number;
  readonly block: AddressRange;
}

export type Reach = 'unknown' | 'answers' | 'silent';

/** As WireGuard reports it. */
export interface Traffic {
  /** It has had a handshake that is still good. */
  readonly hasSession: boolean;
  readonly receivedBytes: number;
}

interface Heard {
  reach: Reach;
  receivedBytes: number;
  /** When the first probe that has no answer yet was sent. */
  askedAtMs: number;
}

export class Probes {
  #heard = new Map<string, Heard>();

  reachOf({ publicKey }: Peer): Reach {
    return this.#heard.get(publicKey)?.reach ?? 'unknown';
  }

  /** Judges the last round, and tells whether any peer's reach has changed. `traffic` is by public key. */
  judge(peers: readonly Peer[], traffic: ReadonlyMap<string, Traffic>, nowMs: number): boolean {
    const before = this.#heard;
    const judged = ({ publicKey }: Peer): Heard => {
      const { hasSession = false, receivedBytes = 0 } = traffic.get(publicKey) ?? {};
      const last = before.get(publicKey) ?? { reach: 'unknown', receivedBytes: 0, askedAtMs: nowMs };
      const gained = receivedBytes - last.receivedBytes;
      if (hasSession && gained > 0 && gained % GREETING_BYTES !== 0)
        return { reach: 'answers', receivedBytes, askedAtMs: nowMs };
      return { ...last, receivedBytes, reach: nowMs - last.askedAtMs > SILENT_AFTER_MS ? 'silent' : last.reach };
    };
    this.#heard = new Map(peers.map((peer) => [peer.publicKey, judged(peer)]));
    return [...this.#heard].some(([key, { reach }]) => reach !== (before.get(key)?.reach ?? 'unknown'));
  }

  /** From `own`, which is the machine's address in the network, so that none can leave by another way. */
  async send(peers: readonly Peer[], own: string): Promise<void> {
    const socket = createSocket('udp4');
    try {
      await new Promise<void>((resolve, reject) => socket.on('error', reject).bind(0, own, resolve));
      for (const { block } of peers)
        await new Promise((sent) => socket.send('?', DISCARD_PORT, gatewayOf(block), sent));
    } finally {
      socket.close();
    }
  }
}
