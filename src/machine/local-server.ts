// What `install` asks of the server on this machine.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createToken } from '../api/identity.js';
import { putSetting } from '../api/settings/endpoints.js';
import { ApiClient, UnreachableError } from '../client/api-client.js';
import { readCredentials } from '../client/credentials.js';
import { replaceFileDurably } from '../platform/files.js';
import { retry } from '../platform/retry.js';
import { SETTINGS_FOLDER } from './layout.js';
import { dataFolderOf, type Settings } from './settings.js';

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
