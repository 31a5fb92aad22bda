import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { openStore } from '../../src/store/open-store.js';
import { sharedPostgres, writeKeyFile } from '../support/postgres.js';

export const KINDS = ['sqlite', 'postgres'];

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

export async function lead(store) {
  if (store.election) await store.election.take((await store.election.look()).beat, 3000);
  return store;
}

/** Every row, as `{ 'KIND KEY': VALUE }`. */
export async function rowsIn(store) {
  const rows = (await collect(store.load())).flat();
  return Object.fromEntries(rows.map(({ kind, key, value }) => [`${kind} ${key}`, value]));
}

/** The names of the files under a folder that hold any of the texts. */
export function filesHolding(folder, ...texts) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .filter(({ parentPath, name }) => {
      const bytes = readFileSync(join(parentPath, name));
      return texts.some((text) => bytes.includes(text));
    })
    .map(({ name }) => name);
}

/** Gives a test file its way to make an empty database of either kind. */
export function databases() {
  const postgres = sharedPostgres(afterAll);
  return async (kind, context) => {
    const cluster = kind === 'postgres' ? await postgres(context) : undefined;
    const folder = mkdtempSync(join(tmpdir(), 'skep-store-'));
    const location = cluster ? { kind, url: await cluster.database() } : { kind, path: join(folder, 'skep.db') };
    const keyPath = writeKeyFile(folder);
    const opened = [];
    context.onTestFinished(async () => {
      for (const store of opened) await store.close();
      rmSync(folder, { recursive: true });
    });
    async function open(keyFile = { path: keyPath, isOwn: false }) {
      const store = await openStore({ location, keyFile });
      opened.push(store);
      return store;
    }
    return { folder, files: cluster?.folder ?? folder, location, keyPath, open, lead: () => open().then(lead) };
  };
}
