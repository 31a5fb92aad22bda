// What `install` asks of the server on this machine.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { listCells } from '../api/cells.js';
import { createToken, revokeCredentials } from '../api/identity.js';
import { putSetting } from '../api/settings/endpoints.js';
import { ApiClient, UnreachableError } from '../client/api-client.js';
import { readCredentials } from '../client/credentials.js';
import { replaceFileDurably } from '../platform/files.js';
import { retry } from '../platform/retry.js';
import { SETTINGS_FOLDER } from './layout.js';
import { dataFolderOf, type Settings } from './settings.js';
import type { Say } from './system.js';

const TOKEN_LIFETIME_MS = 10 * 60_000;
/** It outlasts an `install` that fails after the server has made its store. */
const NEW_CLUSTER_MARK = `${SETTINGS_FOLDER}/.new-cluster`;

export const adminFile = (): string => join(dataFolderOf('server'), 'admin.json');

/** The server may have only just started. */
function ask<Answer>(call: (client: ApiClient) => Promise<Answer>): Promise<Answer> {
  const client = new ApiClient(readCredentials(adminFile()));
  return retry(() => call(client), {
    pauses: { firstMs: 200, longestMs: 2000 },
    shouldRetry: (error, { pausedMs }) => error instanceof UnreachableError && pausedMs < 30_000,
  });
}

export async function localToken(role: 'cell' | 'router'): Promise<string> {
  return (await ask((client) => client.call(createToken, { role, lifetimeMs: TOKEN_LIFETIME_MS }))).token;
}

/** A store that was restored expects the cell of this name back, and would let no other join under it for minutes. */
export async function revokeEarlierCell(name: string, say: Say): Promise<void> {
  const { cells, held } = await ask((client) => client.call(listCells, {}));
  const status = cells.find(({ id }) => id === name)?.status;
  if (!held || (status !== 'disconnected' && status !== 'stopped')) return;
  say(`Revoking the earlier cell ${name}, whose name this one takes`);
  await ask((client) => client.call(revokeCredentials, { role: 'cell', name }));
}

/** Call it before the server starts. One on PostgreSQL may be joining a cluster that has long been there. */
export function noteNewCluster(settings: Settings): void {
  if (settings.SKEP_DATABASE || existsSync(join(dataFolderOf('server', settings), 'skep.db'))) return;
  replaceFileDurably(NEW_CLUSTER_MARK, '');
}

/** Only a new cluster gets these, since they could break the apps of an older one. */
export async function giveFirstSettings(): Promise<void> {
  if (!existsSync(NEW_CLUSTER_MARK)) return;
  await ask((client) => client.call(putSetting, { key: 'network.isolate', value: 'true' }));
  rmSync(NEW_CLUSTER_MARK);
}
