import type { X509Certificate } from 'node:crypto';
import type { Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import { type Grant, grantIn, howToRejoin } from '../../api/identity-names.js';
import {
  type Holder,
  holders,
  isRecorded,
  isWithdrawn,
  keyOf,
  recordCertificate,
} from '../../core/identity/identities.js';
import { expiryOf } from '../../platform/certificates/inspect.js';
import { type Clock, wallTimeMs } from '../../platform/clock.js';
import type { Engine } from '../engine/engine.js';
import { HttpError } from '../http/http-error.js';
import type { Identity } from '../http/route.js';

/** What a connection's certificate showed. */
type Peer =
  | { readonly kind: 'refused'; readonly reason?: string }
  | { readonly kind: 'outside'; readonly identity: Identity }
  | OwnPeer;

interface OwnPeer {
  readonly kind: 'own';
  readonly identity: Grant;
  readonly key: string;
  readonly expiresAtMs: number;
}

const OUTSIDE_ADMIN: Peer = { kind: 'outside', identity: { role: 'admin', name: 'ca-file' } };

function noLongerValid({ role, name }: Grant, why: string): string {
  const advice =
    role === 'cell' || role === 'router' ? howToRejoin(role) : 'Make new ones with `skep credentials create`.';
  return `the credentials of the ${role} ${name} ${why}. ${advice}`;
}

/** Knows who is on each TLS connection, and ends those whose credentials are revoked or expire. */
export class Connections {
  readonly #peers = new WeakMap<TLSSocket, Peer>();
  readonly #open = new Map<string, Map<TLSSocket, Grant>>();

  constructor(private readonly parts: { engine: Engine; clock: Clock; ca: X509Certificate; trustsOutsideCa: boolean }) {
    parts.engine.listen({
      committed: (applied) => {
        for (const { changes } of applied) {
          for (const change of changes) if (holders.owns(change)) this.#endWithdrawn(change.key, change.after);
        }
      },
    });
  }

  /** A certificate is read once. Only the look at its record is repeated, so a server that has none refuses. */
  readonly authenticate = (request: { readonly socket: Socket }): Identity | undefined => {
    const socket = request.socket as TLSSocket;
    let peer = this.#peers.get(socket);
    if (!peer) this.#peers.set(socket, (peer = this.#meet(socket)));
    if (peer.kind === 'own') return this.#checkRecord(peer);
    if (peer.kind === 'outside') return peer.identity;
    if (peer.reason) throw new HttpError(401, 'Unauthorized', peer.reason);
    return undefined;
  };

  #checkRecord({ identity, key, expiresAtMs }: OwnPeer): Identity {
    const { engine } = this.parts;
    const holder = holders.get(engine.peek(), key);
    if (isWithdrawn(identity, holder)) {
      const why = holder?.revoked ? 'have been revoked' : 'have been replaced by newer ones of that name';
      throw new HttpError(401, 'Unauthorized', noLongerValid(identity, why));
    }
    if (!isRecorded(identity, expiresAtMs, holder)) {
      engine.submit((state) => recordCertificate(state, identity, expiresAtMs));
    }
    return holder?.rights && holder.sinceMs === identity.sinceMs ? { ...identity, rights: holder.rights } : identity;
  }

  #meet(socket: TLSSocket): Peer {
    const { ca, clock, trustsOutsideCa } = this.parts;
    // `authorized` is not enough: Node also sets it on a resumed TLS 1.3 session that never had a certificate.
    const certificate = socket.getPeerX509Certificate();
    if (!certificate) return { kind: 'refused' };
    const isOwn = certificate.verify(ca.publicKey);
    const grant = isOwn ? grantIn(certificate.subjectAltName) : undefined;
    const expiresAtMs = expiryOf(certificate);
    const leftMs = expiresAtMs - wallTimeMs(clock);
    if (leftMs <= 0) {
      const why = `expired at ${new Date(expiresAtMs).toISOString()}`;
      return { kind: 'refused', reason: grant ? noLongerValid(grant, why) : `the client certificate ${why}` };
    }
    // Only this cluster can have signed it, so a start date in the future means no more than that a clock was wrong.
    const isEarly = String(socket.authorizationError) === 'CERT_NOT_YET_VALID';
    if ((socket.authorized || isEarly) && grant) {
      this.#track(socket, grant, leftMs);
      return { kind: 'own', identity: grant, key: keyOf(grant), expiresAtMs };
    }
    if (socket.authorized && trustsOutsideCa && !isOwn) return OUTSIDE_ADMIN;
    const cause = socket.authorizationError ? ` (${String(socket.authorizationError)})` : '';
    return { kind: 'refused', reason: `this cluster does not accept the client certificate${cause}` };
  }

  #track(socket: TLSSocket, grant: Grant, leftMs: number): void {
    if (socket.destroyed) return;
    const key = keyOf(grant);
    const sockets = this.#open.get(key) ?? new Map<TLSSocket, Grant>();
    this.#open.set(key, sockets.set(socket, grant));
    const cancelExpiry = this.parts.clock.after(leftMs, () => socket.destroy());
    socket.once('close', () => {
      cancelExpiry();
      sockets.delete(socket);
      if (sockets.size === 0) this.#open.delete(key);
    });
  }

  #endWithdrawn(key: string, holder: Holder | undefined): void {
    for (const [socket, grant] of this.#open.get(key) ?? []) {
      // Not at once, so that whoever revokes their own credentials still gets the answer.
      if (isWithdrawn(grant, holder)) setImmediate(() => socket.destroy());
    }
  }
}
