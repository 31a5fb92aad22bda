// The cluster's settings as decisions read them. The keys are listed in api/settings/keys.ts.
import * as z from 'zod';
import { definitionOf, type SettingFamily, type SettingKey } from '../../api/settings/keys.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';

const storedSetting = z.object({ value: z.string(), updatedAt: z.string(), by: z.string().optional() });
export type StoredSetting = Readonly<z.infer<typeof storedSetting>>;

/** By key. */
export const settings = new Table<StoredSetting>('setting', storedSetting);

/** The value in force: the one that is set, or else the default. */
export function settingOf(state: State, key: SettingKey): string | undefined {
  return settings.get(state, key)?.value ?? definitionOf(key)?.default;
}

/** The members of a family that are set, by their NAME. */
export function settingsIn(state: State, family: SettingFamily): Record<string, string> {
  const prefix = String(family).replace(/NAME$/, '');
  const members = [...settings.all(state)].filter(([key]) => key.startsWith(prefix));
  return Object.fromEntries(members.map(([key, { value }]) => [key.slice(prefix.length), value]));
}
