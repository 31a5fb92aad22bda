import { isSameData } from '../../api/nodes/config.js';
import type { ConfigInForce } from '../../api/nodes/endpoints.js';
import { cells } from '../../core/cells/cells.js';
import type { Change } from '../../core/decision.js';
import { Groups } from '../../core/groups.js';
import { configInForce, nodeConfigs } from '../../core/nodes/configs.js';
import { nodes } from '../../core/nodes/nodes.js';
import type { Engine } from '../engine/engine.js';
import { readOnWake, type Subscribe } from '../wake-ups.js';

/** Follows the configuration in force for each cell that asks. A slow follower skips to the latest, so nothing queues. */
export class ConfigWatches {
  readonly #wakers = new Groups<() => void>();

  constructor(private readonly engine: Engine) {}

  /** To be told of every committed change. */
  notice(change: Change): void {
    if (change.kind !== 'document') return;
    const { table, key } = change;
    if (table === cells || table === nodes) this.#wake(key);
    else if (table !== nodeConfigs) return;
    else if (key.startsWith('node.')) this.#wake(key.slice('node.'.length));
    else for (const cellId of this.#wakers.names) this.#wake(cellId);
  }

  async *follow(cellId: string, signal: AbortSignal): AsyncGenerator<ConfigInForce> {
    const subscribe: Subscribe = (wake) => {
      this.#wakers.add(cellId, wake);
      return () => this.#wakers.delete(cellId, wake);
    };
    // Until the cell has registered, its labels are not known, and so neither is its group.
    const configs = readOnWake(signal, [subscribe], () =>
      this.engine.read((state) => cells.get(state, cellId) && configInForce(state, cellId)),
    );
    let sent: ConfigInForce | undefined;
    for await (const config of configs) {
      const isNews = config && !(sent && sent.scope === config.scope && isSameData(sent.data, config.data));
      if (isNews) yield (sent = config);
    }
  }

  #wake(cellId: string): void {
    for (const wake of this.#wakers.of(cellId)) wake();
  }
}
