import { isSameData } from '../../api/nodes/config.js';
import type { ConfigInForce } from '../../api/nodes/endpoints.js';
import { cells } from '../../core/cells/cells.js';
import type { Change } from '../../core/decision.js';
import { configInForce, nodeConfigs } from '../../core/nodes/configs.js';
import { nodes } from '../../core/nodes/nodes.js';
import type { Engine } from '../engine/engine.js';

/** Follows the configuration in force for each cell that asks. A slow follower skips to the latest, so nothing queues. */
export class ConfigWatches {
  readonly #wakers = new Map<string, Set<() => void>>();

  constructor(private readonly engine: Engine) {}

  /** To be told of every committed change. */
  notice(change: Change): void {
    if (change.kind !== 'document') return;
    const { table, key } = change;
    if (table === cells || table === nodes) this.#wake(key);
    else if (table !== nodeConfigs) return;
    else if (key.startsWith('node.')) this.#wake(key.slice('node.'.length));
    else for (const cellId of this.#wakers.keys()) this.#wake(cellId);
  }

  async *follow(cellId: string, signal: AbortSignal): AsyncGenerator<ConfigInForce> {
    let woken = (): void => {};
    const wake = (): void => woken();
    const wakers = this.#wakers.get(cellId) ?? new Set();
    this.#wakers.set(cellId, wakers.add(wake));
    signal.addEventListener('abort', wake);
    try {
      let sent: ConfigInForce | undefined;
      while (!signal.aborted) {
        const changed = new Promise<void>((resolve) => (woken = resolve));
        // Until the cell has registered, its labels are not known, and so neither is its group.
        const config = await this.engine.read((state) => cells.get(state, cellId) && configInForce(state, cellId));
        const isNews = config && !(sent && sent.scope === config.scope && isSameData(sent.data, config.data));
        if (isNews) yield (sent = config);
        await changed;
      }
    } finally {
      wakers.delete(wake);
      if (wakers.size === 0) this.#wakers.delete(cellId);
    }
  }

  #wake(cellId: string): void {
    for (const wake of this.#wakers.get(cellId) ?? []) wake();
  }
}
