// What `skep settings` shows and changes.
import type { Setting } from '../../api/settings/endpoints.js';
import { definitionOf, SETTINGS } from '../../api/settings/keys.js';
import { obstacleToRange } from '../cells/network.js';
import { isoTime } from '../time.js';
import { accept, answering, type Context, type Decision, refuse, type Refused } from '../decision.js';
import type { State } from '../state/state.js';
import { noting } from '../notes.js';
import { settings, type StoredSetting } from './settings.js';

/** Only families can come near this. */
const MAX_SETTINGS = 500;

function noSuchSetting(key: string): Refused {
  // What follows a "=" or a space may be a secret value.
  const [named] = /^[\w.-]*/.exec(key)!;
  const known = `The settings are: ${Object.keys(SETTINGS).sort().join(', ')}.`;
  return refuse('ResourceNotFound', `there is no setting "${named}${named === key ? '' : '…'}". ${known}`);
}

function describe(key: string, stored: StoredSetting | undefined): Setting {
  const definition = definitionOf(key);
  const secret = !definition || definition.secret === true;
  return {
    key,
    meaning: definition?.meaning ?? 'Set by a later release of skep',
    secret,
    set: stored !== undefined,
    value: secret ? undefined : (stored?.value ?? definition.default),
    updatedAt: stored?.updatedAt,
    by: stored?.by,
  };
}

const isKnown = (state: State, key: string): boolean => Boolean(definitionOf(key) ?? settings.get(state, key));

export function allSettings(state: State): Setting[] {
  const keys = new Set([...Object.keys(SETTINGS), ...settings.all(state).keys()]);
  return [...keys].sort().map((key) => describe(key, settings.get(state, key)));
}

export function findSetting(state: State, key: string): Decision<Setting> {
  return isKnown(state, key) ? answering(describe(key, settings.get(state, key)), accept()) : noSuchSetting(key);
}

export function setSetting(
  state: State,
  { key, value: given, by }: { key: string; value: string; by?: string },
  { nowNs }: Context,
): Decision<Setting> {
  const definition = definitionOf(key);
  if (!definition) return noSuchSetting(key);
  if (given.trim() === '') return refuse('InvalidRequest', `the value is empty. To clear ${key}, unset it.`);
  const { data: value, error } = definition.form.safeParse(given);
  if (error) return refuse('InvalidRequest', `${key} ${error.issues[0]!.message}`);
  const before = settings.get(state, key);
  if (before?.value === value) return answering(describe(key, before), accept());
  const obstacle = key === 'network.range' && obstacleToRange(state, value);
  if (obstacle) return refuse('InvalidRequest', `${value} ${obstacle}`);
  if (!before && settings.all(state).size >= MAX_SETTINGS) {
    return refuse('InvalidRequest', `a cluster may have at most ${MAX_SETTINGS} settings`);
  }
  const after = { value, updatedAt: isoTime(nowNs), by };
  const stored = answering(describe(key, after), accept([settings.put(state, key, after)]));
  return noting({ type: 'setting-set', level: 'change', message: `set the setting ${key}` }, stored);
}

export function unsetSetting(state: State, key: string): Decision<{ wasSet: boolean }> {
  if (!isKnown(state, key)) return noSuchSetting(key);
  if (!settings.get(state, key)) return answering({ wasSet: false }, accept());
  const removed = answering({ wasSet: true }, accept([settings.put(state, key, undefined)]));
  return noting({ type: 'setting-unset', level: 'change', message: `unset the setting ${key}` }, removed);
}
