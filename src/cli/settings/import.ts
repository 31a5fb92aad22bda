// A file of settings, in the form of a `.env` file.
import { definitionOf } from '../../api/settings/keys.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import type { Dotenv } from '../../manifest/dotenv.js';
import type { Fault } from '../../manifest/faults.js';
import { readVariablesFile } from '../variables-file.js';
import { put } from './settings.js';

function unfitIn({ values, lines }: Dotenv): Fault[] {
  return [...values].flatMap(([key, value]) => {
    const [at, definition] = [{ line: lines.get(key)!, key }, definitionOf(key)];
    if (!definition) {
      const isVariable = /^[A-Z][A-Z\d_]*$/.test(key);
      const hint = isVariable
        ? `for a variable of the backups, write backup.env.${key}`
        : '`skep settings list` shows them all';
      return { ...at, cause: `is no setting; ${hint}` };
    }
    const cause = value.trim() === '' ? 'has no value' : definition.form.safeParse(value).error?.issues[0]?.message;
    return cause === undefined ? [] : { ...at, cause };
  });
}

/** Every line is checked here, so that a slip in one leaves the cluster as it was. */
export const readSettingsFile = (path: string): Promise<Record<string, string>> => readVariablesFile(path, unfitIn);

export async function putSettings(client: ApiClient, settings: Record<string, string>): Promise<void> {
  // Last, so that skep opens the repository only once it has the keys and the password for it.
  const turnOf = ([key]: [string, string]): number => Number(key === 'backup.repository');
  for (const [key, value] of Object.entries(settings).sort((a, b) => turnOf(a) - turnOf(b)))
    await put(client, key, value);
}

export async function importFile(target: Target, path: string): Promise<void> {
  await putSettings(new ApiClient(target), await readSettingsFile(path));
}
