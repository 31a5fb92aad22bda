import type { Server } from 'node:net';
import { formatAddress } from '../platform/addresses.js';
import type { CancelTimer, Clock } from '../platform/clock.js';
import { causeOf } from '../platform/errors.js';
import type { Logger } from '../platform/logger.js';
import type { Port } from './table/table.js';

const RETRY_MS = 1000;

export interface PortListenerParts {
  readonly hosts: Readonly<Record<Port['kind'], string>>;
  readonly createListener: (port: Port) => Server;
  readonly clock: Clock;
  readonly logger: Logger;
}

/** Listens on the ports that TCP routes and private addresses name. One that is taken is tried until it is free. */
export class PortListeners {
  readonly #open = new Map<string, () => void>();

  constructor(private readonly parts: PortListenerParts) {}

  /** Connections that a closed port has accepted go on. */
  follow(wanted: ReadonlyMap<string, Port>): void {
    for (const [name, close] of this.#open) {
      if (wanted.has(name)) continue;
      close();
      this.#open.delete(name);
    }
    for (const [name, port] of wanted) if (!this.#open.has(name)) this.#open.set(name, this.#listen(port));
  }

  #listen(port: Port): () => void {
    const { hosts, createListener, clock, logger } = this.parts;
    const address = { host: hosts[port.kind], port: port.port };
    const server = createListener(port);
    let cancelRetry: CancelTimer | undefined;
    let closed = false;
    server.on('listening', () => {
      if (closed) server.close();
      else if (cancelRetry) logger.info({ address: formatAddress(address) }, "listening on a route's port");
    });
    server.on('error', (error) => {
      if (closed || server.listening) return;
      if (!cancelRetry) {
        logger.error({ address: formatAddress(address), cause: causeOf(error) }, "cannot listen on a route's port yet");
      }
      cancelRetry = clock.after(RETRY_MS, () => server.listen(address));
    });
    server.listen(address);
    return () => {
      closed = true;
      cancelRetry?.();
      server.close();
    };
  }
}
