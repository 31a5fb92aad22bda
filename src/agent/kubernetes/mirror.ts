import type { Clock } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import type { Logger } from '../../platform/logger.js';
import { BackOff, keepTrying } from '../../platform/retry.js';
import type { KubernetesApi } from './api.js';

const PAUSES = { firstMs: 100, longestMs: 5000 };
/** Most clusters never install an optional type, and each of their nodes keeps asking. */
const UNINSTALLED_PAUSES = { firstMs: 500, longestMs: 30_000 };
const SHORTEST_WATCH_S = 300;
const WATCH_GRACE_S = 30;

export interface KubernetesObject {
  readonly metadata: { readonly name: string; readonly labels?: Readonly<Record<string, string>> };
}

interface List<Item> {
  readonly metadata: { readonly resourceVersion: string };
  readonly items: readonly Item[] | null;
}

type WatchEvent<Item> =
  | { readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; readonly object: Item }
  | { readonly type: 'ERROR'; readonly object: { readonly code?: number; readonly message?: string } };

export interface MirrorOptions {
  readonly api: KubernetesApi;
  readonly clock: Clock;
  readonly logger: Logger;
  /** For messages. */
  readonly what: string;
  /** The collection, and the one object in it that matters, if not all do. */
  readonly path: string;
  readonly name?: string;
  /** Asked when listing fails. A type that is not installed has no objects, and is looked for again after a pause. */
  readonly isUninstalled?: (error: unknown, signal: AbortSignal) => Promise<boolean>;
  readonly changed: () => void;
}

/** A copy of some objects that a watch keeps current. However a watch ends, the next begins with a list. */
export class Mirror<Item extends KubernetesObject> {
  /** By name, once they have been listed. */
  items: Map<string, Item> | undefined;
  /** Why they may be out of date. */
  fault: string | undefined;
  readonly #whileUninstalled = new BackOff(UNINSTALLED_PAUSES);

  constructor(private readonly options: MirrorOptions) {}

  get only(): Item | undefined {
    return this.items?.get(this.options.name ?? '');
  }

  run(signal: AbortSignal): Promise<void> {
    const { clock, logger, what } = this.options;
    return keepTrying(() => this.#listAndWatch(signal), {
      clock,
      signal,
      pauses: PAUSES,
      failed: (error) => {
        const fault = `cannot follow ${what}: ${messageOf(error)}`;
        if (fault !== this.fault) logger.warn({ cause: messageOf(error) }, `cannot follow ${what}`);
        this.fault = fault;
      },
    });
  }

  #pathWith(query: Record<string, string>): string {
    const { path, name } = this.options;
    const selector = name && { fieldSelector: `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}` };
    return `${path}?${new URLSearchParams({ ...selector, ...query }).toString()}`;
  }

  async #listAndWatch(signal: AbortSignal): Promise<void> {
    const { api, clock, changed, isUninstalled } = this.options;
    const list = await api.call<List<Item>>({ path: this.#pathWith({}), signal }).catch(async (error: unknown) => {
      if (!(await isUninstalled?.(error, signal))) throw error;
    });
    const items = new Map(list?.items?.map((item) => [item.metadata.name, item]));
    this.items = items;
    changed();
    if (!list) {
      this.#recovered();
      return this.#whileUninstalled.wait({ clock, signal });
    }

    const seconds = Math.round(SHORTEST_WATCH_S * (1 + Math.random()));
    const events = await api.lines<WatchEvent<Item>>({
      path: this.#pathWith({
        watch: 'true',
        resourceVersion: list.metadata.resourceVersion,
        timeoutSeconds: String(seconds),
      }),
      signal,
      silenceLimitMs: (seconds + WATCH_GRACE_S) * 1000,
    });
    this.#recovered();
    for await (const { type, object } of events) {
      // 410: the version that we watch from has been compacted away, which is routine.
      if (type === 'ERROR' && object.code === 410) return;
      if (type === 'ERROR') throw new Error(`the watch failed: ${object.message}`);
      if (type === 'DELETED') items.delete(object.metadata.name);
      else if (type !== 'BOOKMARK') items.set(object.metadata.name, object);
      changed();
    }
  }

  #recovered(): void {
    if (this.fault) this.options.logger.info({}, `following ${this.options.what} again`);
    this.fault = undefined;
  }
}
