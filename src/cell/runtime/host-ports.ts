import { randomInt } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer, type ListenOptions, type Server } from 'node:net';
import type { InstanceNetwork } from '../../api/link.js';
import { codeOf } from '../../platform/errors.js';

const LOWEST_PORT = 10_000;
const HIGHEST_PORT = 65_535;
const AMPLE_PORTS = 2000;
const SOCKET_NAME_BYTES = 108;

type PortMapping = InstanceNetwork['ports'][number];

interface Range {
  first: number;
  count: number;
}

/** Above the kernel's ephemeral range, then below it: an outgoing connection could take a port inside it. */
function usableRanges(): Range[] {
  const text = readFileSync('/proc/sys/net/ipv4/ip_local_port_range', 'utf8');
  const [low = 32_768, high = 60_999] = text.trim().split(/\s+/).map(Number);
  const first = Math.max(high + 1, LOWEST_PORT);
  const outside = [
    { first, count: HIGHEST_PORT + 1 - first },
    { first: LOWEST_PORT, count: low - LOWEST_PORT },
  ].filter(({ count }) => count > 0);
  return outside.length > 0 ? outside : [{ first: LOWEST_PORT, count: HIGHEST_PORT + 1 - LOWEST_PORT }];
}

/** The first and the last of the ports that a cell can be expected to need. */
export function hostPortRanges(): [number, number][] {
  const ranges = usableRanges();
  return ranges.slice(0, ranges[0]!.count >= AMPLE_PORTS ? 1 : 2).map(({ first, count }) => [first, first + count - 1]);
}

/** Resolves to undefined if the address is taken. */
function listen(options: ListenOptions): Promise<Server | undefined> {
  return new Promise((resolve, reject) => {
    const server = createServer((socket) => socket.destroy()).unref();
    server.on('error', (error) => (codeOf(error) === 'EADDRINUSE' ? resolve(undefined) : reject(error)));
    server.listen(options, () => resolve(server));
  });
}

/**
 * Hands out free ports. A workload may bind its port late, so each is also claimed by an abstract socket of that name,
 * which the other cells of the machine see and which ends with this one.
 */
export class HostPorts {
  readonly #ranges = usableRanges();
  readonly #claims = new Map<number, Server | undefined>();

  /** `mapped` is awaited before any work can listen on a port that `map` has given out. */
  constructor(
    private readonly address: string,
    private readonly mapped?: () => Promise<void> | undefined,
  ) {}

  held(): number[] {
    return [...this.#claims.keys()];
  }

  async take(): Promise<number> {
    for (const { first, count } of this.#ranges) {
      const offset = randomInt(count);
      for (let tried = 0; tried < count; tried++) {
        const port = first + ((offset + tried) % count);
        if (this.#claims.has(port)) continue;
        let usable = false;
        try {
          usable = (await this.claim(port)) && (await this.#isFree(port));
          if (usable) return port;
        } finally {
          if (!usable) this.release(port);
        }
      }
    }
    throw new Error('no host port is free');
  }

  /** Adds to `mappings` as it goes, so that the caller can release them whatever happens. */
  async map(containerPorts: readonly number[], fixedFirst: number | undefined, mappings: PortMapping[]): Promise<void> {
    for (const [at, containerPort] of containerPorts.entries()) {
      const hostPort = at === 0 && fixedFirst ? await this.#takeFixed(fixedFirst) : await this.take();
      mappings.push({ containerPort, hostPort });
    }
    if (mappings.length > 0) await this.mapped?.();
  }

  /** Keeps `take` from giving out this port. False if another cell has claimed it. */
  async claim(port: number): Promise<boolean> {
    this.#claims.set(port, undefined);
    // Padded because versions of Node differ in whether they pad.
    const claim = await listen({ path: `\0skep-port-${port}`.padEnd(SOCKET_NAME_BYTES - 1, '.') });
    this.#claims.set(port, claim);
    return claim !== undefined;
  }

  release(port: number): void {
    this.#claims.get(port)?.close();
    this.#claims.delete(port);
  }

  close(): void {
    for (const port of this.#claims.keys()) this.release(port);
  }

  async #takeFixed(port: number): Promise<number> {
    if (!this.#claims.has(port)) {
      if ((await this.claim(port)) && (await this.#isFree(port))) return port;
      this.release(port);
    }
    throw new Error(`its host port ${port} is in use`);
  }

  async #isFree(port: number): Promise<boolean> {
    for (const host of new Set(['127.0.0.1', this.address])) {
      // An address that is translated on the way here cannot be bound, and so says nothing.
      const server = await listen({ host, port }).catch(() => null);
      if (server === undefined) return false;
      server?.close();
    }
    return true;
  }
}
