import type { Endpoint, TableChanges } from '../../api/routing/link.js';
import { type Route, secretKey } from '../../api/routing/routes.js';
import type { Backend, Instance, Instances } from './instances.js';
import { Pool, type Process } from './pool.js';

export interface Port {
  readonly kind: 'tcp' | 'internal';
  readonly port: number;
}

export interface Certificate {
  readonly key: string;
  readonly pem: string;
}

const portName = ({ kind, port }: Port): string => `${kind} port ${port}`;
const poolName = (route: Route): string => (route.kind === 'http' ? route.host + (route.path ?? '') : portName(route));

/** The pattern to try after this one: `a.b.c`, `*.b.c`, `*.c`, `*`. */
function widened(pattern: string): string | undefined {
  if (pattern === '*') return undefined;
  const dot = pattern.indexOf('.', pattern.startsWith('*.') ? 2 : 0);
  return dot < 0 ? '*' : `*${pattern.slice(dot)}`;
}

function isWithin(path: string, prefix: string): boolean {
  return path.startsWith(prefix) && (path.length === prefix.length || path[prefix.length] === '/');
}

export class RoutingTable {
  readonly #processes = new Map<string, Process>();
  readonly #pools = new Map<string, Pool>();
  /** By host pattern, the longest path first. */
  readonly #hosts = new Map<string, Pool[]>();
  readonly #ports = new Map<string, Port>();
  readonly #certificates = new Map<string, Certificate>();
  /** By the key of the certificate that each is for. They are not saved, since an order needs the server. */
  readonly #challenges = new Map<string, string>();

  readonly ports: ReadonlyMap<string, Port> = this.#ports;

  constructor(private readonly instances: Instances) {}

  /** The most specific host that has a matching path wins, and within it the longest path. */
  httpPool(host: string, path: string): Pool | undefined {
    for (let pattern: string | undefined = host; pattern !== undefined; pattern = widened(pattern)) {
      for (const pool of this.#hosts.get(pattern) ?? []) if (isWithin(path, pool.path)) return pool;
    }
    return undefined;
  }

  hasHost(host: string): boolean {
    return this.#poolsFor(host).length > 0;
  }

  portPool(port: Port): Pool | undefined {
    return this.#pools.get(portName(port));
  }

  /** Where LRPs differ, as in a rollout, the newest one's certificate wins. */
  certificateFor(host: string): Certificate | undefined {
    for (const { members } of this.#poolsFor(host)) {
      for (const route of [...members.values()].flat().reverse()) {
        const certificate = route.kind === 'http' && route.tls && this.#certificates.get(secretKey(route.tls));
        if (certificate) return certificate;
      }
    }
    return undefined;
  }

  /** What a CA that asks for this token is to be told. */
  challengeFor(token: string): string | undefined {
    return [...this.#challenges.values()].find((answer) => answer.startsWith(`${token}.`));
  }

  apply({ processes, slots, certificates }: TableChanges): void {
    for (const { guid, routes } of processes) this.#setRoutes(guid, routes);
    for (const { guid, index, endpoints } of slots) {
      const process = this.#processes.get(guid);
      if (process) this.#setSlot(process, { guid, index }, endpoints);
    }
    for (const { key, pem, challenge } of certificates) {
      if (challenge === undefined) this.#challenges.delete(key);
      else this.#challenges.set(key, challenge);
      if (pem === undefined) this.#certificates.delete(key);
      else if (pem !== this.#certificates.get(key)?.pem) this.#certificates.set(key, { key, pem });
    }
  }

  /** The ports of one index that its routes lead to. */
  backendsIn(guid: string, index: number): Backend[] {
    const { routes = [], slots } = this.#processes.get(guid) ?? {};
    const instances = slots?.get(index) ?? [];
    return instances.flatMap((instance) => routes.flatMap((route) => instance.backendFor(route.containerPort) ?? []));
  }

  /** What makes an empty table into this one. */
  contents(): TableChanges {
    const processes = [...this.#processes];
    return {
      processes: processes.map(([guid, { routes }]) => ({ guid, routes: [...routes] })),
      slots: processes.flatMap(([guid, { slots }]) =>
        [...slots].map(([index, instances]) => ({ guid, index, endpoints: instances.map(({ endpoint }) => endpoint) })),
      ),
      certificates: [...this.#certificates.values()],
    };
  }

  /** Lets go of its instances. */
  discard(): void {
    for (const guid of this.#processes.keys()) this.#setRoutes(guid, []);
  }

  #poolsFor(host: string): Pool[] {
    const wider = widened(host);
    return [...(this.#hosts.get(host) ?? []), ...(wider === undefined ? [] : this.#poolsFor(wider))];
  }

  #setRoutes(guid: string, routes: readonly Route[]): void {
    const process: Process = this.#processes.get(guid) ?? { guid, routes: [], pools: [], slots: new Map() };
    for (const route of process.routes) this.#leavePool(process, route);
    process.routes = routes;
    process.pools = routes.map((route) => this.#joinPool(process, route));
    if (routes.length > 0) return void this.#processes.set(guid, process);
    for (const index of process.slots.keys()) this.#setSlot(process, { guid, index }, []);
    this.#processes.delete(guid);
  }

  #setSlot({ slots, pools }: Process, slot: Instance['slot'], endpoints: readonly Endpoint[]): void {
    const { index } = slot;
    const before = slots.get(index) ?? [];
    const after = endpoints.map((endpoint) => this.instances.list(endpoint, slot));
    if (after.length > 0) slots.set(index, after);
    else slots.delete(index);
    for (const instance of before) this.instances.unlist(instance);
    for (const pool of pools) pool.changed();
  }

  #joinPool(process: Process, route: Route): Pool {
    const name = poolName(route);
    let pool = this.#pools.get(name);
    if (!pool) {
      this.#pools.set(name, (pool = new Pool(name, route.kind === 'http' ? (route.path ?? '') : '')));
      if (route.kind === 'http') {
        const pools = [...(this.#hosts.get(route.host) ?? []), pool].sort((a, b) => b.path.length - a.path.length);
        this.#hosts.set(route.host, pools);
      } else this.#ports.set(name, { kind: route.kind, port: route.port });
    }
    pool.members.set(process, [...(pool.members.get(process) ?? []), route]);
    pool.changed();
    return pool;
  }

  #leavePool(process: Process, route: Route): void {
    const pool = this.#pools.get(poolName(route));
    if (!pool?.members.delete(process)) return;
    pool.changed();
    if (pool.members.size > 0) return;
    this.#pools.delete(pool.name);
    if (route.kind !== 'http') return void this.#ports.delete(pool.name);
    const others = this.#hosts.get(route.host)!.filter((other) => other !== pool);
    if (others.length > 0) this.#hosts.set(route.host, others);
    else this.#hosts.delete(route.host);
  }
}
