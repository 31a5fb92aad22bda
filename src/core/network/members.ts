// The part of the private network that every cell hears of: the settings and the machines.
import { DEFAULT_RANGE } from '../../api/network/layout.js';
import type { Machine, NetworkEntry, NetworkSettings } from '../../api/network/link.js';
import { same } from '../../manifest/manifest.js';
import { type Cell, cells } from '../cells/cells.js';
import { cellBlocks, networks } from '../cells/network.js';
import type { DocumentChange } from '../decision.js';
import { origins } from '../identity/identities.js';
import { routers } from '../routing/routers.js';
import { settings } from '../settings/settings.js';
import { fencedInstances } from '../volumes/fenced.js';

/** The tables that it is made from. */
export const MEMBER_TABLES = [networks, settings, cells, cellBlocks, routers, origins, fencedInstances];

export class Members {
  readonly #cells = new Map<string, Cell>();
  readonly #blocks = new Map<string, number>();
  readonly #machines = new Map<string, Machine>();
  #settings: Partial<NetworkSettings> = {};

  /** A cell that follows the network, and is not known to be gone. */
  isFollower(cellId: string): boolean {
    const cell = this.#cells.get(cellId);
    return cell?.description.network !== undefined && cell.status !== 'lost';
  }

  settingsFor(cellId: string): NetworkSettings | undefined {
    const { id, range = DEFAULT_RANGE, isolate = false } = this.#settings;
    return id === undefined ? undefined : { id, range, isolate, block: this.#blocks.get(cellId) };
  }

  entries(): NetworkEntry[] {
    return [...this.#machines].map(([key, value]) => ({ of: 'machine', key, value }));
  }

  /** Returns what is new about the machines. */
  notice(change: DocumentChange): NetworkEntry[] {
    const { key } = change;
    if (routers.owns(change)) {
      return this.#put(`router/${key}`, change.after && { address: change.after.description.internalHost });
    }
    // A machine may dial the server from another address than the one that it declares.
    if (origins.owns(change)) return this.#put(`origin/${key}`, change.after);
    if (fencedInstances.owns(change)) {
      const { host, hostPorts: ports = [], address } = change.after ?? {};
      return this.#put(`fenced/${key}`, host === undefined ? undefined : { address: host, fenced: { ports, address } });
    }
    if (networks.owns(change)) this.#settings.id = change.after?.id;
    if (settings.owns(change) && key === 'network.range') this.#settings.range = change.after?.value;
    if (settings.owns(change) && key === 'network.isolate') this.#settings.isolate = change.after?.value === 'true';
    if (cells.owns(change)) putOrDelete(this.#cells, key, change.after);
    else if (cellBlocks.owns(change)) putOrDelete(this.#blocks, key, change.after?.position);
    else return [];
    return this.#put(`cell/${key}`, this.#machineOf(key));
  }

  #machineOf(cellId: string): Machine | undefined {
    const [cell, block] = [this.#cells.get(cellId), this.#blocks.get(cellId)];
    if (!cell) return undefined;
    const { address, network } = cell.description;
    const peer = network?.wireguard && block !== undefined ? { cellId, ...network.wireguard, block } : undefined;
    return { address, hostPorts: network?.hostPorts, peer };
  }

  #put(key: string, value: Machine | undefined): NetworkEntry[] {
    if (same(this.#machines.get(key), value)) return [];
    putOrDelete(this.#machines, key, value);
    return [{ of: 'machine', key, value }];
  }
}

function putOrDelete<Value>(map: Map<string, Value>, key: string, value: Value | undefined): void {
  if (value === undefined) map.delete(key);
  else map.set(key, value);
}
