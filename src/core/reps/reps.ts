// Diego's cells, as the rest of skep sees them. Each is a presence that its rep holds; `core/diego/` decides about them.
import { fromJSON } from '../../model/json.js';
import type { CellPresence } from '../../model/schemas.js';
import type { Change, DocumentChange } from '../decision.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';
import { type Lock, locks } from './locks.js';

export interface DiegoService {
  readonly hasAuctioneer: boolean;
  /** Why the last request to the auctioneer failed, if it did. */
  readonly auctioneerFault?: string;
}

/** Under the key `server`, while this server serves Locket. */
export const diegoServices = new Table<DiegoService>('diego-service', 'volatile');

export function diegoService(state: State): DiegoService | undefined {
  return diegoServices.get(state, 'server');
}

const parsed = new WeakMap<Lock, CellPresence | undefined>();

function parse(value: string): CellPresence | undefined {
  try {
    return fromJSON('CellPresence', value);
  } catch {
    return undefined;
  }
}

/** Anything may be stored as a presence. It stands for a cell only if it describes the one that its key names. */
export function repIn(lock: Lock | undefined, key: string): CellPresence | undefined {
  if (lock?.type !== 'presence' || key === '') return undefined;
  if (!parsed.has(lock)) parsed.set(lock, parse(lock.value));
  const presence = parsed.get(lock);
  return presence?.cellId === key ? presence : undefined;
}

export function repOf(state: State, cellId: string): CellPresence | undefined {
  return repIn(locks.get(state, cellId), cellId);
}

export function* allReps(state: State): Generator<CellPresence> {
  for (const [key, lock] of locks.all(state)) {
    const rep = repIn(lock, key);
    if (rep) yield rep;
  }
}

/** Whether a rep came, went or changed. */
export function isRepChange(change: Change): change is DocumentChange<Lock> {
  return locks.owns(change) && (repIn(change.before, change.key) ?? repIn(change.after, change.key)) !== undefined;
}

/** A rep lists each as `NAME` or `NAME@VERSION`. */
export function stacksOf({ rootfsProviders }: CellPresence): string[] {
  const listed = rootfsProviders.find(({ name }) => name === 'preloaded')?.properties ?? [];
  return listed.map((stack) => stack.split('@')[0]!);
}
