import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Role } from '../../api/endpoint.js';

export interface Identity {
  readonly role: Role;
  /** For a cell, its id. */
  readonly name: string;
}

export interface Call {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly identity: Identity;
  /** The values of the path's `:name` segments. */
  readonly params: Readonly<Record<string, string>>;
}

/** Who may call besides an admin. */
export type Access = readonly Role[] | 'anyone';

export interface Route {
  readonly method: string;
  readonly path: string;
  readonly roles: Access;
  handle(call: Call): Promise<void> | void;
}

/** A path on which a connection becomes a WebSocket. */
export interface UpgradeRoute {
  readonly path: string;
  readonly roles: Access;
  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer, identity: Identity): void;
}
