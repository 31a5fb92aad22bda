import {
  deleteSetting,
  getSetting,
  listSettings,
  MAX_SETTING_BYTES,
  putSetting,
  type Setting,
} from '../../api/settings/endpoints.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { print, printable, printJson, warn } from '../output/style.js';
import { formatTable } from '../output/table.js';
import { age } from '../output/words.js';
import { readValue } from '../read-value.js';
import { UsageError } from '../usage-error.js';

function checked(key: string): { key: string } {
  // Whatever else is in it may be a secret value, which must not get into a URL or a message.
  if (/^\w[\w.-]*$/.test(key)) return { key };
  throw new UsageError('give the key by itself, as in: skep settings set KEY VALUE');
}

function shownValue({ set, secret, value }: Setting): string {
  if (secret && set) return '(secret)';
  return value === undefined ? '-' : `${printable(value)}${set ? '' : ' (default)'}`;
}

export async function list(target: Target, { json }: { json?: boolean }): Promise<void> {
  const { settings } = await new ApiClient(target).call(listSettings, {});
  if (json) return printJson(settings);
  const rows = settings.map((setting) => [
    setting.key,
    shownValue(setting),
    setting.updatedAt ? `${age(setting.updatedAt)} ago by ${printable(setting.by ?? '-')}` : '-',
    setting.meaning,
  ]);
  process.stdout.write(formatTable(['KEY', 'VALUE', 'SET', 'MEANING'], rows));
}

/** Only a value goes to stdout, so that a script never takes a remark for one. */
export async function get(target: Target, key: string, { json }: { json?: boolean }): Promise<void> {
  const setting = await new ApiClient(target).call(getSetting, checked(key));
  if (json) return printJson(setting);
  if (setting.value !== undefined) return print(setting.value);
  throw new Error(setting.set ? `${key} is set, but it is secret and never shown` : `${key} is not set`);
}

export async function set(target: Target, key: string, given: string | undefined): Promise<void> {
  const client = new ApiClient(target);
  // Before the value is asked for, so that nobody types a password for a misspelt key.
  const { secret } = await client.call(getSetting, checked(key));
  const value = given ?? (await readValue({ name: key, what: 'a setting', maxBytes: MAX_SETTING_BYTES, secret }));
  await put(client, key, value);
}

export async function put(client: ApiClient, key: string, value: string): Promise<void> {
  const setting = await client.call(putSetting, { key, value });
  print(setting.value === undefined ? `Set ${key}` : `Set ${key} to ${printable(setting.value)}`);
  for (const warning of setting.warnings ?? []) warn(printable(warning));
}

export async function unset(target: Target, key: string): Promise<void> {
  const { wasSet } = await new ApiClient(target).call(deleteSetting, checked(key));
  print(wasSet ? `Unset ${key}` : `${key} was not set`);
}
