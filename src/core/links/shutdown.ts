// The server's part in the shutdown of a cell's machine.
import type { Subject, ToCell } from '../../api/link.js';
import { apps, contentOf, currentRevision, type Revision } from '../apps/records.js';
import { accept, type Context, type Decision } from '../decision.js';
import { stopCopy } from '../lrps/instances.js';
import { copyHeldBy, type Holder } from '../lrps/transitions.js';
import type { State } from '../state/state.js';
import { order } from './orders.js';

const ranks = new WeakMap<Revision, ReadonlyMap<string, number>>();

/** One more than the highest among those that it comes `after`. Without recursion, since a chain may be long. */
function ranksIn({ services, jobs }: Revision): Map<string, number> {
  const afters = new Map([...services, ...jobs].map(({ name, after = [] }) => [name, after]));
  const found = new Map<string, number>();
  const pending = [...afters.keys()];
  for (let name = pending.at(-1); name !== undefined; name = pending.at(-1)) {
    const earlier = afters.get(name) ?? [];
    const unranked = earlier.filter((other) => !found.has(other));
    if (unranked.length > 0) pending.push(...unranked);
    else found.set(pending.pop()!, Math.max(0, ...earlier.map((other) => found.get(other)! + 1)));
  }
  return found;
}

function stopRankOf(state: State, processGuid: string): number {
  const owner = state.desired.get(processGuid)?.policy?.owner;
  const app = owner && apps.get(state, owner.app);
  if (!app) return 0;
  const content = contentOf(state, app, currentRevision(app));
  if (!ranks.has(content)) ranks.set(content, ranksIn(content));
  return ranks.get(content)!.get(owner.name) ?? 0;
}

/** A cell is told the ranks beforehand, since the server may be away when it needs them. */
export function withStopRanks(state: State, cellId: string, message: ToCell): ToCell {
  if (message.kind === 'run' && message.subject.kind === 'instance') {
    const stopRank = stopRankOf(state, message.subject.processGuid);
    return stopRank > 0 ? { ...message, stopRank } : message;
  }
  if (message.kind !== 'welcome') return message;
  const held = [...state.ledger(cellId).instances].map(
    (copy) => [copy.instanceGuid, stopRankOf(state, copy.processGuid)] as const,
  );
  return held.some(([, rank]) => rank > 0) ? { ...message, stopRanks: Object.fromEntries(held) } : message;
}

/** Takes an instance out of routing. The order to stop it follows from that, once the routers have let go of it. */
export function retireForCell(state: State, holder: Holder, subject: Subject, context: Context): Decision {
  const slot = subject.kind === 'instance' ? state.slot(subject.processGuid, subject.index) : undefined;
  const own = slot && copyHeldBy(slot, holder);
  if (!own || own.stopping) return accept([], [order(holder.cellId, { kind: 'stop', id: holder.instanceGuid })]);
  return stopCopy(state, own, context);
}
