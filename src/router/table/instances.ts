import type { Endpoint } from '../../api/routing/link.js';
import { isLinkedTo } from './links.js';

const SHUN_LINK_MS = 30_000;

/** One port of an instance. */
export class Backend {
  /** Set while connections to it wait for a request. */
  closeIdle: (() => void) | undefined;
  /** It could not be reached, so until then others are preferred. */
  avoidUntilMs = 0;
  hasBeenProbed = false;
  #shunsLink = false;

  constructor(
    readonly instance: Instance,
    private readonly containerPort: number,
    private readonly mappedPort: number,
  ) {}

  /** Whether it is dialled over the private network. */
  get isLinked(): boolean {
    return !this.#shunsLink && isLinkedTo(this.instance.endpoint);
  }

  get host(): string {
    const { endpoint } = this.instance;
    return this.isLinked ? endpoint.network!.address : endpoint.host;
  }

  get port(): number {
    return this.isLinked ? this.containerPort : this.mappedPort;
  }

  /** Its mapped port takes over for as long as the cells need to notice a broken link. */
  shunLink(): void {
    if (this.#shunsLink) return;
    this.#shunsLink = true;
    this.closeIdle?.();
    setTimeout(() => (this.#shunsLink = false), SHUN_LINK_MS).unref();
  }
}

interface Hooks {
  /** It is in no table, and its last use has ended. */
  finished(instance: Instance): void;
  /** A connection to it failed. */
  doubted(backend: Backend): void;
}

interface SlotName {
  readonly guid: string;
  readonly index: number;
}

export class Instance {
  /** How many tables and slots hold it. */
  listings = 0;
  /** Requests and connections that are at it now. */
  uses = 0;
  #backends: Map<number, Backend> | undefined;

  constructor(
    readonly endpoint: Endpoint,
    readonly slot: SlotName,
    readonly hooks: Hooks,
  ) {}

  backendFor(containerPort: number): Backend | undefined {
    let backend = this.#backends?.get(containerPort);
    if (backend) return backend;
    const { host, ports } = this.endpoint;
    const port = ports.find(([inside]) => inside === containerPort)?.[1] ?? 0;
    // Node would dial this machine for an empty host.
    if (host === '' || port < 1 || port > 65_535) return undefined;
    (this.#backends ??= new Map()).set(containerPort, (backend = new Backend(this, containerPort, port)));
    return backend;
  }

  beginUse(): void {
    this.uses++;
  }

  endUse(): void {
    if (--this.uses === 0 && this.listings === 0) this.hooks.finished(this);
  }

  closeIdleConnections(): void {
    for (const backend of this.#backends?.values() ?? []) backend.closeIdle?.();
  }
}

const keyOf = ({ id, host, ports }: Endpoint): string => `${id} ${host} ${ports.join()}`;

/** The instances that are in a table or still in use. They outlast tables, so that requests in flight stay counted. */
export class Instances {
  readonly #all = new Map<string, Instance>();
  readonly #busy = new Set<Instance>();
  readonly #unreported = new Set<Instance>();
  readonly #hooks: Hooks;

  /** `idle` hears of each instance that was taken as busy, when it no longer is. */
  constructor(
    private readonly idle: (id: string) => void,
    doubted: Hooks['doubted'] = () => {},
  ) {
    this.#hooks = { finished: (instance) => this.#finished(instance), doubted };
  }

  list(endpoint: Endpoint, slot: SlotName): Instance {
    const key = keyOf(endpoint);
    let instance = this.#all.get(key);
    if (!instance) this.#all.set(key, (instance = new Instance(endpoint, slot, this.#hooks)));
    instance.listings++;
    this.#settle(instance);
    return instance;
  }

  unlist(instance: Instance): void {
    if (--instance.listings > 0) return;
    // A server that shuts down gracefully may wait for them.
    instance.closeIdleConnections();
    if (instance.uses === 0) return this.#finished(instance);
    this.#busy.add(instance);
    this.#unreported.add(instance);
  }

  /** The ids of those that are in use but in no table: all of them, or the ones not taken before. */
  takeBusy(which: 'all' | 'new'): string[] {
    const ids = [...(which === 'all' ? this.#busy : this.#unreported)].map(({ endpoint }) => endpoint.id);
    this.#unreported.clear();
    return ids;
  }

  #finished(instance: Instance): void {
    this.#all.delete(keyOf(instance.endpoint));
    this.#settle(instance);
  }

  #settle(instance: Instance): void {
    if (this.#busy.delete(instance) && !this.#unreported.delete(instance)) this.idle(instance.endpoint.id);
  }
}
