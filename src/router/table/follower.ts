import {
  type FromRouter,
  ROUTER_LINK_PATH,
  ROUTER_LINK_VERSION,
  type RouterDescription,
  toRouter,
} from '../../api/routing/link.js';
import { keepLinked } from '../../client/dial.js';
import type { Target } from '../../client/target.js';
import type { Clock } from '../../platform/clock.js';
import type { Link, LinkHandlers } from '../../platform/link/link.js';
import type { Logger } from '../../platform/logger.js';
import type { Reachability } from '../reachability.js';
import type { Reporter } from '../reporter.js';
import { Instances } from './instances.js';
import { TableFile } from './table-file.js';
import { RoutingTable } from './table.js';

export interface FollowerParts {
  readonly target: () => Target;
  readonly dataFolder: string;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly reachability: Reachability;
  readonly reporter: Reporter;
  /** The table was replaced, or its routes have changed. */
  readonly rerouted: (table: RoutingTable) => void;
  /** These instances must get no more traffic, not even over a connection that is open. */
  readonly fenced: (ids: readonly string[]) => void;
}

/** Keeps the table that the server describes, and the last one for as long as there is no server. */
export class Follower {
  table: RoutingTable | undefined;

  readonly #instances = new Instances(
    (id) => this.#link?.send({ kind: 'idle', id }),
    (backend) => this.parts.reachability.check(backend),
  );
  readonly #file: TableFile;
  readonly #stopped = new AbortController();
  #link: Link<FromRouter> | undefined;
  #dialling: Promise<void> | undefined;
  #fileTried = false;
  readonly #complaints = new Set<string>();

  constructor(private readonly parts: FollowerParts) {
    this.#file = new TableFile(parts);
  }

  start(router: RouterDescription): void {
    this.#dialling = keepLinked<FromRouter>({
      target: this.parts.target,
      path: ROUTER_LINK_PATH,
      clock: this.parts.clock,
      signal: this.#stopped.signal,
      connected: (link) => this.#connected(link, router),
      failed: (url, cause) => {
        this.#complain(`cannot reach the server at ${url}: ${cause}`);
        this.fallBackOnFile();
      },
    });
  }

  /** Only for want of a server, since the ports in an old table may have gone to other instances. */
  fallBackOnFile(): void {
    if (this.table || this.#fileTried) return;
    this.#fileTried = true;
    const contents = this.#file.read();
    if (!contents) return;
    this.table = new RoutingTable(this.#instances);
    this.table.apply(contents);
    this.parts.logger.info({}, 'serving the saved routes until the server answers');
    this.parts.rerouted(this.table);
  }

  /** For when no request is left: the server then waits for this router no more. */
  async stop(): Promise<void> {
    this.#link?.send({ kind: 'leaving' });
    this.#stopped.abort();
    await Promise.all([this.#dialling, this.#file.flush()]);
  }

  #connected(link: Link<FromRouter>, router: RouterDescription): LinkHandlers {
    const table = new RoutingTable(this.#instances);
    this.#link = link;
    link.send({ kind: 'hello', version: ROUTER_LINK_VERSION, router });
    return {
      message: (raw) => {
        const message = toRouter.parse(raw);
        if (message.kind === 'refused') return this.#complain(`the server refuses this router: ${message.reason}`);
        const { serial, whole, changes } = message;
        table.apply(changes);
        for (const { guid, index, probe } of changes.slots)
          if (probe) this.parts.reachability.probe(table.backendsIn(guid, index));
        if (message.fenced) this.parts.fenced(message.fenced);
        if (message.reports) this.parts.reporter.linked(link);
        const replaces = whole && this.table !== table;
        if (replaces) this.#replaceTable(table);
        if (replaces || (whole && changes.processes.length > 0)) this.parts.rerouted(table);
        if (whole) this.#file.saveSoon(() => table.contents());
        link.send({ kind: 'applied', serial, busy: this.#instances.takeBusy(replaces ? 'all' : 'new') });
      },
      closed: (reason) => {
        this.#link = undefined;
        this.parts.reporter.unlinked();
        if (this.table !== table) table.discard();
        if (!this.#stopped.signal.aborted) this.#complain(`the link to the server closed: ${reason}`);
      },
    };
  }

  #replaceTable(table: RoutingTable): void {
    this.table?.discard();
    this.table = table;
    this.#complaints.clear();
    this.parts.logger.debug({}, 'the routes are up to date');
  }

  /** Once for each outage, not for each attempt. */
  #complain(text: string): void {
    if (this.#complaints.has(text) || this.#complaints.size >= 20) return;
    this.#complaints.add(text);
    this.parts.logger.warn({}, text);
  }
}
