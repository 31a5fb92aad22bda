import { type Cell, cells, isReachable, links } from '../../cells/cells.js';
import { cellBlocks, networkConditions } from '../../cells/network.js';
import type { State } from '../../state/state.js';
import type { Finding, MakeCheck } from '../check.js';

const missing = networkConditions.index(({ unreachable }) => unreachable);

const placeOf = ({ description: { id, address, network } }: Cell): string =>
  `${id} (${address}, UDP port ${network?.wireguard?.port})`;

/** A peer that has no link, or a fault of its own, has its own problem. */
function brokenPairs(state: State, cellId: string, unreachable: readonly string[]): Finding[] {
  const others = unreachable.filter((other) => {
    const theirs = networkConditions.get(state, other);
    const isTheirsToReport = other < cellId && theirs?.unreachable.includes(cellId);
    return isReachable(state, other) && theirs && !theirs.fault && !isTheirsToReport;
  });
  return others.map((other) => ({
    cellId,
    key: other,
    type: 'network-broken',
    severity: 'critical',
    message: `cannot reach the cell ${other} over the private network`,
    cause: `WireGuard gets no answer between ${[cellId, other]
      .sort()
      .map((id) => placeOf(cells.get(state, id)!))
      .join(' and ')}. Services on one cannot call those on the other by name.`,
    remedy:
      "Open that UDP port between the two machines, in the provider's firewall too. `skep doctor` checks each machine's own.",
  }));
}

function findings(state: State, cellId: string): Finding[] {
  const condition = cells.get(state, cellId) && networkConditions.get(state, cellId);
  if (!condition) return [];
  const noBlock = { cause: 'network.range has no block left', remedy: 'Set a larger network.range.' };
  const fault = condition.fault ?? (cellBlocks.get(state, cellId) ? undefined : noBlock);
  if (!fault) return brokenPairs(state, cellId, condition.unreachable);
  return [
    { cellId, type: 'network-fault', severity: 'critical', message: 'has a fault in the private network', ...fault },
  ];
}

export const networkCheck: MakeCheck = () => ({
  subjects: [],
  notice(change, state, review) {
    if (!(networkConditions.owns(change) || links.owns(change) || cells.owns(change) || cellBlocks.owns(change)))
      return;
    for (const cellId of [change.key, ...missing(state, change.key).keys()]) review(cellId);
  },
  find: findings,
});
