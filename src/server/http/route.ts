import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Role } from '../../api/endpoint.js';
import type { Scope, Subject } from '../../api/scope.js';
import type { Viewer } from '../../core/viewer.js';

/** A cell's name is its id. */
export type Identity = Viewer;

export interface Call {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly identity: Identity;
  /** The values of the path's `:name` segments. */
  readonly params: Readonly<Record<string, string>>;
  /** Throws unless the caller may use all of them. */
  permit(subjects: readonly Subject[]): Promise<void>;
}

/** Who may call besides an admin and, as the route's scope says, a deployer. */
export type Access = readonly Exclude<Role, 'deployer'>[] | 'anyone';

export interface Route {
  readonly method: string;
  readonly path: string;
  readonly roles: Access;
  readonly scope: Scope;
  /** It uses no more of a call than a `SimpleRequest` and a `SimpleResponse` have, and so may be given those. */
  readonly simple?: true;
  /** Its response goes on for as long as there is news, so its duration says nothing about the server. */
  readonly isStream?: boolean;
  handle(call: Call): Promise<void> | void;
}

/** A path on which a connection becomes a WebSocket. */
export interface UpgradeRoute {
  readonly path: string;
  readonly roles: Access;
  /** One that is `filtered` calls `permit` with what its first message names, before it looks that up. */
  readonly scope: 'cluster' | 'filtered';
  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer, identity: Identity): void;
}
