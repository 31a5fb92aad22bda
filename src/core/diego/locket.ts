// Locket's rules. The messages of its refusals are what Diego's programs compare.
import { cells } from '../cells/cells.js';
import { accept, answering, type Context, type Decision, refuse } from '../decision.js';
import { refuseLong } from '../limits.js';
import { noting } from '../notes.js';
import { type Lock, locks } from '../reps/locks.js';
import { repIn } from '../reps/reps.js';
import type { State } from '../state/state.js';

/** The lock of Diego's active BBS. The active server counts as holding it, which keeps any real BBS standing by. */
const BBS_KEY = 'bbs';
const MAX_VALUE_CHARACTERS = 4096;
const MAX_LOCKS = 100_000;

const COLLISION = refuse('ResourceExists', 'lock-collision');
const NO_RESOURCE = refuse('ResourceNotFound', 'resource-not-found');
const INVALID_TYPE = refuse('ResourceNotFound', 'invalid-type');

export interface Resource extends Pick<Lock, 'type' | 'owner' | 'value'> {
  readonly key: string;
}

export interface Claim extends Omit<Resource, 'type'> {
  readonly type: Lock['type'] | undefined;
  readonly ttlSeconds: number;
}

function change(state: State, key: string, after: Lock | undefined, cause?: string): Decision {
  const put = locks.put(state, key, after);
  const [was, is] = [repIn(put.before, key), repIn(after, key)];
  const decision = accept([put]);
  if (is && !was) return noting({ type: 'cell-present', level: 'change', message: 'joined', cellId: key }, decision);
  if (is || !was) return decision;
  return cause
    ? noting({ type: 'cell-lost', level: 'problem', message: 'is lost', cause, cellId: key }, decision)
    : noting({ type: 'cell-removed', level: 'change', message: 'left', cellId: key }, decision);
}

/** A renewal changes nothing, so it costs no commit. */
export function acquire(state: State, { key, type, owner, value, ttlSeconds }: Claim, { nowNs }: Context): Decision {
  if (!type) return INVALID_TYPE;
  if (ttlSeconds <= 0) return refuse('InvalidRequest', 'invalid-ttl');
  if (owner === '') return refuse('InvalidRequest', 'invalid-owner');
  const held = locks.get(state, key);
  if (key === BBS_KEY || (held && held.owner !== owner)) return COLLISION;
  if (held?.type === type && held.value === value && held.ttlSeconds === ttlSeconds) return accept();
  const tooLong = refuseLong({ key, owner }) ?? refuseLong({ value }, MAX_VALUE_CHARACTERS);
  if (tooLong) return tooLong;
  if (!held && locks.all(state).size >= MAX_LOCKS)
    return refuse('InvalidRequest', `a cluster holds at most ${MAX_LOCKS} locks and presences`);
  const lock = { type, owner, value, ttlSeconds, sinceNs: held?.sinceNs ?? String(nowNs) };
  if (repIn(lock, key) && cells.get(state, key)) {
    const advice = `give the rep another cell_id, or run \`skep cells remove ${key}\``;
    return refuse('InvalidRequest', `one of skep's own cells has the id ${key}: ${advice}`);
  }
  return change(state, key, lock);
}

const ownLock = (server: string): Resource => ({ key: BBS_KEY, type: 'lock', owner: server, value: '' });
const resourceOf = (key: string, { type, owner, value }: Lock): Resource => ({ key, type, owner, value });

export function release(state: State, { key, owner }: Pick<Resource, 'key' | 'owner'>, server: string): Decision {
  // Diego's BBS would take it again at its next renewal.
  if (key === BBS_KEY) return owner === server ? accept() : COLLISION;
  const held = locks.get(state, key);
  if (!held) return accept();
  return held.owner === owner ? change(state, key, undefined) : COLLISION;
}

export function expire(state: State, key: string): Decision {
  const held = locks.get(state, key);
  return held ? change(state, key, undefined, `its rep did not renew its presence for ${held.ttlSeconds} s`) : accept();
}

export function fetchOne(state: State, key: string, server: string): Decision<Resource> {
  if (key === BBS_KEY) return answering(ownLock(server), accept());
  const held = locks.get(state, key);
  return held ? answering(resourceOf(key, held), accept()) : NO_RESOURCE;
}

export function fetchAll(state: State, type: Lock['type'] | undefined, server: string): Decision<Resource[]> {
  if (!type) return INVALID_TYPE;
  const all = [ownLock(server), ...[...locks.all(state)].map(([key, lock]) => resourceOf(key, lock))];
  return answering(
    all.filter((resource) => resource.type === type),
    accept(),
  );
}
