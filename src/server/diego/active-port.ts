import { createServer, type Socket } from 'node:net';
import { type Address, formatAddress, listenOn } from '../../platform/addresses.js';
import type { Clock } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import type { Logger } from '../../platform/logger.js';
import { retry } from '../../platform/retry.js';
import type { Engine } from '../engine/engine.js';

const PAUSES = { firstMs: 100, longestMs: 5000 };

export interface ActivePortOptions {
  readonly address: Address;
  /** The flag that gave the address. */
  readonly flag: string;
  accept(socket: Socket): void;
  /** Whether `accept` ends each connection at an interruption, in a way of its own. */
  readonly endsConnections?: boolean;
}

/**
 * A port that is open only while this server is the active one. Diego's programs know one name for all servers, and
 * try its next address only when a connection is refused. From a standby that answered, they would never move on.
 */
export async function openWhileActive(
  { address: wanted, flag, accept, endsConnections }: ActivePortOptions,
  { engine, clock, logger }: { engine: Engine; clock: Clock; logger: Logger },
): Promise<void> {
  // Tried once now, so that a standby does not learn of a bad address when it has to take over.
  const trial = createServer((socket) => socket.destroy());
  const address = await listenOn(trial, wanted, flag);
  trial.close();

  async function serve(signal: AbortSignal): Promise<void> {
    const sockets = new Set<Socket>();
    const server = createServer({ noDelay: true }, (socket) => {
      sockets.add(socket.on('error', () => socket.destroy()).once('close', () => sockets.delete(socket)));
      accept(socket);
    });
    const close = (): void => {
      server.close();
      for (const socket of sockets) {
        // One that is still in its handshake must not keep a stopping server alive.
        if (endsConnections) socket.unref();
        else socket.destroy();
      }
    };
    const shouldRetry = (error: unknown): boolean => {
      logger.error({ cause: messageOf(error) }, "Diego's programs cannot reach this server");
      return true;
    };
    await retry(() => listenOn(server, address, flag), { clock, signal, pauses: PAUSES, shouldRetry });
    // A failed accept, as when file descriptors run out, concerns that one client.
    server.on('error', () => {});
    if (signal.aborted) return close();
    signal.addEventListener('abort', close);
    logger.info({ flag, address: formatAddress(address) }, "listening for Diego's programs");
  }

  let serving: AbortController | undefined;
  engine.listen({
    // It fails only by being aborted.
    serving: () => void serve((serving = new AbortController()).signal).catch(() => {}),
    interrupted: () => serving?.abort(),
  });
}
