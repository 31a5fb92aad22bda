import type { Server } from 'node:net';
import type { UnavailablePort } from '../api/routing/link.js';
import { formatAddress, startListening } from '../platform/addresses.js';
import type { CancelTimer, Clock } from '../platform/clock.js';
import { causeOf } from '../platform/errors.js';
import type { Logger } from '../platform/logger.js';
import type { KeptSockets } from './kept-sockets.js';
import type { Port } from './table/table.js';

const RETRY_MS = 1000;

export interface PortListenerParts {
  readonly hosts: Readonly<Record<Port['kind'], string>>;
  readonly createListener: (port: Port) => Server;
  readonly sockets?: KeptSockets;
  /** `unavailable` would answer differently now. */
  readonly changed: () => void;
  readonly clock: Clock;
  readonly logger: Logger;
}

interface Listener {
  readonly server: Server;
  readonly close: () => void;
}

/** Listens on the ports that TCP routes and private addresses name. One that is taken is tried until it is free. */
export class PortListeners {
  readonly #open = new Map<string, Listener>();
  readonly #unavailable = new Map<Port, UnavailablePort>();

  constructor(private readonly parts: PortListenerParts) {}

  unavailable(): UnavailablePort[] {
    return [...this.#unavailable.values()];
  }

  servers(): Server[] {
    return [...this.#open.values()].map(({ server }) => server);
  }

  /** Connections that a closed port has accepted go on. */
  follow(wanted: ReadonlyMap<string, Port>): void {
    for (const [name, { close }] of this.#open) {
      if (wanted.has(name)) continue;
      close();
      this.#open.delete(name);
    }
    for (const [name, port] of wanted) if (!this.#open.has(name)) this.#open.set(name, this.#listen(port));
  }

  #listen(port: Port): Listener {
    const { hosts, createListener, sockets, changed, clock, logger } = this.parts;
    const address = { host: hosts[port.kind], port: port.port };
    const server = createListener(port);
    let cancelRetry: CancelTimer | undefined;
    let closed = false;
    server.on('listening', () => {
      if (this.#unavailable.delete(port)) changed();
      if (closed) server.close();
      else if (cancelRetry) logger.info({ address: formatAddress(address) }, "listening on a route's port");
    });
    server.on('error', (error) => {
      if (closed || server.listening) return;
      if (!cancelRetry) {
        const failure = { address: formatAddress(address), cause: causeOf(error) };
        logger.error(failure, "cannot listen on a route's port yet");
        this.#unavailable.set(port, { ...port, ...failure });
        changed();
      }
      cancelRetry = clock.after(RETRY_MS, () => startListening(server, address));
    });
    startListening(server, address, sockets?.take(address));
    const close = (): void => {
      closed = true;
      if (this.#unavailable.delete(port)) changed();
      cancelRetry?.();
      server.close();
    };
    return { server, close };
  }
}
