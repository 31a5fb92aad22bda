import { readFileSync } from 'node:fs';

export interface Limits {
  /** From clients, on all ports together. */
  readonly connections: number;
  /** For a request's head, from its first byte or from the opening of the connection. */
  readonly headMs: number;
  /** Between requests. Longer than clients keep a connection, so that no request meets a closing one. */
  readonly keepAliveMs: number;
  /** Without progress, while a client sends a body or takes a response. */
  readonly clientSilenceMs: number;
  /** Without progress, while it is an instance's turn. */
  readonly backendSilenceMs: number;
  readonly connectMs: number;
  /** For requests to finish when the router stops. */
  readonly shutdownMs: number;
  /** The same for those that began before the stop, if it is longer. */
  readonly finishMs: number;
}

const MAX_CONNECTIONS = 10_000;
const FILES_FOR_OTHER_USES = 256;
/** The client's socket, the instance's, and a share of the idle ones. */
const FILES_PER_CONNECTION = 2.5;

function openFileLimit(): number {
  try {
    return Number(/^Max open files\s+(\d+)/m.exec(readFileSync('/proc/self/limits', 'utf8'))?.[1] ?? Infinity);
  } catch {
    return Infinity;
  }
}

export function defaultLimits(): Limits {
  const affordable = Math.floor((openFileLimit() - FILES_FOR_OTHER_USES) / FILES_PER_CONNECTION);
  return {
    connections: Math.max(16, Math.min(MAX_CONNECTIONS, affordable)),
    headMs: 15_000,
    keepAliveMs: 120_000,
    clientSilenceMs: 60_000,
    backendSilenceMs: 300_000,
    connectMs: 3000,
    shutdownMs: 10_000,
    finishMs: 0,
  };
}
