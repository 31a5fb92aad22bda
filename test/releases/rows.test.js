// Today's tables know every field of every row that a release stored, by the name that it had.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { restoreRow } from '../../src/core/state/rows.js';
import { State } from '../../src/core/state/state.js';
import { openStore } from '../../src/store/open-store.js';
import { collect } from '../store/stores.js';
import { unpacked } from './support/fixtures.js';
import { RELEASES } from './support/releases.js';

// A table is known once its file has been loaded.
import.meta.glob('../../src/core/**/*.ts', { eager: true });

/** Maps whose keys are the user's or a provider's. */
const OPEN_MAPS = [
  /^app-values$/,
  /\.(labels|annotations|flags|needs|with|lines|config|data)$/,
  /^node\.capacity$/,
  /^actual-lrp\.reservation\.resources$/,
  // The plugin host checks this by its own format's version.
  /^app-resource\.object$/,
];

async function rowsOf(commit) {
  const folder = join(unpacked(commit).folder, 'server');
  const keyFile = { path: join(folder, 'encryption.key'), isOwn: true };
  const store = await openStore({ location: { kind: 'sqlite', path: join(folder, 'skep.db') }, keyFile });
  return (await collect(store.load()).finally(() => store.close())).flat();
}

/** Each copy of the value in which one field has another name, with that field's path. */
function* renamings(value, path) {
  if (typeof value !== 'object' || value === null || OPEN_MAPS.some((map) => map.test(path))) return;
  if (Array.isArray(value)) {
    for (const [at, item] of value.entries())
      for (const [field, renamed] of renamings(item, path)) yield [field, value.with(at, renamed)];
    return;
  }
  for (const name of Object.keys(value)) {
    const { [name]: inner, ...rest } = value;
    yield [`${path}.${name}`, { ...rest, [`${name}Renamed`]: inner }];
    for (const [field, renamed] of renamings(inner, `${path}.${name}`)) yield [field, { ...value, [name]: renamed }];
  }
}

/** One row for each field. The other rows, and the rest of an instance's, are protobuf, which buf guards. */
function rowsWithRenamings(rows) {
  const planted = new Map();
  for (const row of rows.filter(({ kind }) => kind !== 'task' && kind !== 'desired-lrp')) {
    const [, json, rest] = /^([^\n]*)(.*)$/s.exec(row.value);
    for (const [field, renamed] of renamings(JSON.parse(json || 'null'), row.kind))
      planted.set(field, { ...row, value: JSON.stringify(renamed) + rest });
  }
  return planted;
}

function faultsIn(rows) {
  const [state, faults] = [new State(), []];
  for (const row of rows) {
    try {
      restoreRow(state, row);
    } catch (error) {
      faults.push(error.message);
    }
  }
  return faults;
}

describe.for(RELEASES)('the rows of %s', (commit) => {
  test('are all in forms that skep knows', async () => {
    const rows = await rowsOf(commit);
    expect(new Set(rows.map(({ kind }) => kind)).size).toBeGreaterThanOrEqual(25);
    expect(faultsIn(rows)).toEqual([]);
  });

  // A row that has another name than its table is what a renaming in the code leaves behind.
  test('would not be if any field or table had another name', async () => {
    const rows = await rowsOf(commit);
    const planted = rowsWithRenamings(rows);
    for (const row of rows) planted.set(row.kind, { ...row, kind: `${row.kind}-renamed` });
    expect(planted.size).toBeGreaterThan(250);
    expect([...planted].filter(([, row]) => faultsIn([row]).length === 0).map(([field]) => field)).toEqual([]);
  });
});
