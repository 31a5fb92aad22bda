import { expect, test } from 'vitest';
import { cells, links } from '../../src/core/cells/cells.js';
import { holders, isWithdrawn, recordCertificate, revokeCell } from '../../src/core/identity/identities.js';
import { addToken, joinMember } from '../../src/core/identity/joining.js';
import { tokens } from '../../src/core/identity/tokens.js';
import { State } from '../../src/core/state/state.js';

const MINUTE = 60_000;
const nsOf = (minutes) => BigInt(minutes * MINUTE) * 1_000_000n;

/** A cluster whose cell `a` joined at minute 1, for 100 minutes, with a token that lasts for 200. */
function cluster() {
  const state = new State();
  const at = (minutes, decide, ...args) => {
    const decision = decide(state, ...args, { nowNs: nsOf(minutes) });
    if (decision.ok) decision.changes.forEach((change) => state.apply(change));
    return decision;
  };
  const token = (minutes, digest) => at(minutes, addToken, { digest, role: 'cell', lifetimeMs: 200 * MINUTE });
  const join = (minutes, fields) => {
    const request = { tokenDigest: 'old', role: 'cell', name: 'a', keyDigest: 'second' };
    return at(minutes, joinMember, { ...request, expiresAtMs: (minutes + 100) * MINUTE, ...fields });
  };
  token(0, 'old');
  const first = join(1, { keyDigest: 'first' }).value;
  return { state, at, token, join, first, counts: (grant) => !isWithdrawn(grant, holders.get(state, 'cell/a')) };
}

test.for([
  { holder: 'is connected', status: 'present', linked: true, minute: 50, want: 'ResourceExists' },
  { holder: 'is expected back', status: 'leaving', minute: 50, want: 'ResourceExists' },
  { holder: 'has only just joined', minute: 1.5, want: 'ResourceExists' },
  { holder: 'is connected though expired', status: 'present', linked: true, minute: 150, want: 'ResourceExists' },
  { holder: 'never connected', minute: 50, want: 'taken over' },
  { holder: 'is lost', status: 'lost', minute: 50, want: 'taken over' },
  { holder: 'has expired', status: 'leaving', minute: 150, want: 'taken over' },
  { holder: 'is lost, with an expired token', status: 'lost', minute: 201, want: 'Unauthorized' },
])('the name of a cell that $holder: $want', ({ status, linked, minute, want }) => {
  const { state, join, first, counts } = cluster();
  if (status) state.apply(cells.put(state, 'a', { status, sinceNs: String(nsOf(2)) }));
  if (linked) state.apply(links.put(state, 'a', true));
  const decision = join(minute);
  expect(decision.ok ? 'taken over' : decision.error.type).toBe(want);
  expect(counts(first)).toBe(!decision.ok);
});

test('a join whose answer was lost can be repeated', () => {
  const { join, first } = cluster();
  expect(join(1.1, { keyDigest: 'first' }).value.sinceMs).toBe(first.sinceMs);
});

test('a revoked cell comes back only with a token that was made since', () => {
  const { at, token, join, first, counts } = cluster();
  at(5, revokeCell, 'a');
  expect(join(6, { keyDigest: 'first' }).error.message).toMatch(/revoked after this join token/);
  token(7, 'new');
  const second = join(8, { tokenDigest: 'new' }).value;
  expect([counts(first), counts(second)]).toEqual([false, true]);
  expect(at(9, recordCertificate, first, Infinity).ok).toBe(false);
});

test('a grant that a restored store has forgotten counts, until its name is revoked', () => {
  const { at, first, counts } = cluster();
  const forgotten = { ...first, sinceMs: 30 * MINUTE };
  expect(counts(forgotten)).toBe(true);
  at(40, revokeCell, 'a');
  expect(counts(forgotten)).toBe(false);
});

test('removing a cell that has no identity changes nothing', () => {
  expect(cluster().at(2, revokeCell, 'unknown')).toMatchObject({ ok: true, changes: [] });
});

test('expired tokens are forgotten', () => {
  const { state, token } = cluster();
  token(300, 'new');
  expect([...tokens.all(state).keys()]).toEqual(['new']);
});
