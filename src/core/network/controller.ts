import { type Layout, layoutOf } from '../../api/network/layout.js';
import { apps } from '../apps/records.js';
import { cells } from '../cells/cells.js';
import { cellBlocks, networks, THE_NETWORK } from '../cells/network.js';
import type { Controller } from '../controller.js';
import { accept, type Change, type Context, type Decision } from '../decision.js';
import { settingOf, settings } from '../settings/settings.js';
import type { State } from '../state/state.js';
import { WorkQueue } from '../work-queue.js';
import { nameServices } from './services.js';

const blocksAt = cellBlocks.index(({ position }) => String(position));

function newNetworkId(context: Context): string {
  return context
    .newGuid()
    .replaceAll(/[^0-9a-f]/g, '')
    .padStart(5, '0')
    .slice(-5);
}

function giveBlock(state: State, cellId: string, { blocks }: Layout, context: Context): Change[] {
  const held = cellBlocks.get(state, cellId)?.position;
  const isMember = cells.get(state, cellId)?.description.network !== undefined;
  if (isMember && held !== undefined && held < blocks) return [];
  let free = 0;
  while (isMember && blocksAt(state, String(free)).size > 0) free++;
  const after = isMember && free < blocks ? { position: free } : undefined;
  const isFirst = isMember && !networks.get(state, THE_NETWORK);
  return [
    ...(isFirst ? [networks.put(state, THE_NETWORK, { id: newNetworkId(context) })] : []),
    ...(after || held !== undefined ? [cellBlocks.put(state, cellId, after)] : []),
  ];
}

/** Hands out the private network's addresses: a block to each cell that runs containers, and one to each service. */
export class NetworkController implements Controller {
  /** `cell/ID` and `app/NAME`. */
  readonly queue = new WorkQueue('network');

  constructor(state: State) {
    this.#lookAtAll(state);
  }

  notice(change: Change, state: State): void {
    if (change.kind !== 'document') return;
    if (apps.owns(change)) this.queue.add(`app/${change.key}`);
    else if (cells.owns(change)) this.queue.add(`cell/${change.key}`);
    else if (settings.owns(change) && change.key === 'network.range') this.#lookAtAll(state);
    // A cell that found the range full may have this one.
    else if (cellBlocks.owns(change) && !change.after) this.#lookAtCells(state);
  }

  step(state: State, context: Context): Decision | undefined {
    return this.queue.decideNext(context, (key) => {
      const layout = layoutOf(settingOf(state, 'network.range')!);
      const decide = key.startsWith('app/') ? nameServices : giveBlock;
      const changes = decide(state, key.slice(key.indexOf('/') + 1), layout, context);
      return changes.length > 0 ? accept(changes) : undefined;
    });
  }

  #lookAtAll(state: State): void {
    this.#lookAtCells(state);
    for (const name of apps.all(state).keys()) this.queue.add(`app/${name}`);
  }

  #lookAtCells(state: State): void {
    for (const [id, { description }] of cells.all(state)) if (description.network) this.queue.add(`cell/${id}`);
  }
}
