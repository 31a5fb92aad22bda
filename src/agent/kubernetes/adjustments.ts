import { type ConfigData, isSameData } from '../../api/nodes/config.js';
import { messageOf } from '../../platform/errors.js';
import { retry } from '../../platform/retry.js';
import type { AdjustmentOffer } from '../pusher.js';
import { KubernetesError } from './api.js';
import type { ConfigMapOptions } from './config-maps.js';
import { type KubernetesObject, Mirror } from './mirror.js';

const GROUP_PATH = '/apis/criresmgr.intel.com/v1alpha1';
const STATUS_PAUSES = { firstMs: 5000, longestMs: 10_000 };
const STATUS_ATTEMPTS = 5;

interface Scope {
  readonly nodes?: readonly string[];
}

interface Adjustment extends KubernetesObject {
  readonly spec?: { readonly scope?: readonly Scope[] };
  readonly status?: { readonly nodes?: Readonly<Record<string, { readonly errors?: ConfigData }>> };
}

function covers({ nodes }: Scope, nodeName: string): boolean {
  const matches = (pattern: string): boolean =>
    pattern === '' || (pattern.endsWith('*') ? nodeName.startsWith(pattern.slice(0, -1)) : pattern === nodeName);
  return !nodes?.length || nodes.some(matches);
}

/** The spec with only the scopes that cover the node, unless it does not concern the node at all. */
function specFor(nodeName: string, { spec }: Adjustment): object | undefined {
  const all = spec?.scope ?? [];
  const scope = all.filter((item) => covers(item, nodeName));
  return all.length === 0 || scope.length > 0 ? { ...spec, scope } : undefined;
}

const isRefusal = (error: unknown, ...statuses: number[]): boolean =>
  error instanceof KubernetesError && statuses.includes(error.status);

/** Follows the Adjustments that concern the node, and notes in each how the resource manager took them. */
export class Adjustments {
  readonly #mirror: Mirror<Adjustment>;
  readonly #path: string;
  #reporting = new AbortController();

  constructor(
    private readonly options: ConfigMapOptions,
    private readonly offer: (offer: AdjustmentOffer) => void,
  ) {
    this.#path = `${GROUP_PATH}/namespaces/${encodeURIComponent(options.namespace)}/adjustments`;
    this.#mirror = new Mirror({
      ...options,
      what: 'the Adjustments',
      path: this.#path,
      isUninstalled: (error, signal) => this.#isUninstalled(error, signal),
      changed: () => this.#tell(),
    });
  }

  get fault(): string | undefined {
    return this.#mirror.fault;
  }

  async run(signal: AbortSignal): Promise<void> {
    await this.#mirror.run(signal);
    this.#reporting.abort();
  }

  /** A role that leaves them out gets a 403 whether or not the type exists, but anyone may ask whether it does. */
  async #isUninstalled(error: unknown, signal: AbortSignal): Promise<boolean> {
    if (!isRefusal(error, 403)) return isRefusal(error, 404);
    return this.options.api.call({ path: GROUP_PATH, signal }).then(
      () => false,
      (refusal: unknown) => isRefusal(refusal, 404),
    );
  }

  #tell(): void {
    const all = [...this.#mirror.items!].sort(([a], [b]) => (a < b ? -1 : 1));
    const specs = Object.fromEntries(all.map(([name, item]) => [name, specFor(this.options.nodeName, item)]));
    this.offer({ text: JSON.stringify(specs), answered: (errors) => void this.#report(specs, errors) });
  }

  async #report(specs: Record<string, object | undefined>, errors: ConfigData): Promise<void> {
    this.#reporting.abort();
    const { signal } = (this.#reporting = new AbortController());
    const { clock, logger } = this.options;
    const noteAll = async (): Promise<void> => {
      for (const [name, item] of this.#mirror.items!) {
        await this.#note(item, Object.hasOwn(specs, name) && specs[name] ? errors : undefined, signal);
      }
    };
    try {
      await retry(noteAll, {
        clock,
        signal,
        pauses: STATUS_PAUSES,
        shouldRetry: (_, { attempts }) => attempts < STATUS_ATTEMPTS,
      });
    } catch (error) {
      if (!signal.aborted) logger.warn({ cause: messageOf(error) }, "cannot write an Adjustment's status");
    }
  }

  /** Writes the node's entry in the status. If `errors` is undefined, it removes the entry. */
  async #note({ metadata, status }: Adjustment, errors: ConfigData | undefined, signal: AbortSignal): Promise<void> {
    const { api, nodeName } = this.options;
    const noted = status?.nodes?.[nodeName];
    if (errors ? noted && isSameData(noted.errors ?? {}, errors) : !noted) return;
    const cleared = Object.fromEntries(Object.keys(noted?.errors ?? {}).map((key) => [key, null]));
    const body = { status: { nodes: { [nodeName]: errors ? { errors: { ...cleared, ...errors } } : null } } };
    const path = `${this.#path}/${encodeURIComponent(metadata.name)}`;
    await api.call({ path, signal, patch: { type: 'merge-patch', body } }).catch((error: unknown) => {
      if (!isRefusal(error, 404)) throw error;
    });
  }
}
