// Late values. Each revision keeps its own copy of those that it refers to, and only an order to a cell carries them.
import { MASK, MIN_MASKED_LENGTH } from '../../../api/log-masking.js';
import { referencesIn } from '../../../manifest/late-values.js';
import type { State } from '../../state/state.js';
import {
  type App,
  apps,
  pinnedValues,
  type Revision,
  revisionKey,
  unfinishedRunsOfApp,
  type Values,
} from '../records.js';
import { listSecrets, secretReference, secretValue } from '../secrets/secrets.js';
import { addressSource } from './addresses.js';
import { resourceSource } from './resource-attributes.js';
import type { ValueSource } from './source.js';

const secretSource: ValueSource = {
  pin: (state, { app }, name) => secretValue(state, app.name, name),
  isSecret: true,
};

/** By the word before the first dot. Each has its syntax in manifest/late-references.ts. */
const SOURCES: Record<string, ValueSource> = {
  secrets: secretSource,
  services: addressSource,
  resources: resourceSource,
};

function sourceOf(reference: string): [ValueSource, name: string] {
  const dot = reference.indexOf('.');
  return [SOURCES[reference.slice(0, dot)]!, reference.slice(dot + 1)];
}

/** The values that `content` refers to. Those in `kept` stay as they are. */
export function pinAll(state: State, app: App, content: Revision, kept: Values): { values: Values; missing: string[] } {
  const values: Record<string, string> = {};
  const missing: string[] = [];
  for (const reference of referencesIn(content)) {
    const [source, name] = sourceOf(reference);
    const value = kept[reference] ?? source.pin(state, { app, content }, name);
    if (value === undefined) missing.push(reference);
    else values[reference] = value;
  }
  return { values, missing };
}

/** The part of `values` that something refers to. */
export function valuesUsedBy(user: unknown, values: Values): Values {
  const used = referencesIn(user).filter((reference) => reference in values);
  return Object.fromEntries(used.map((reference) => [reference, values[reference]!]));
}

export function resolveValue(state: State, reference: string, values: Values): string | undefined {
  const [[source, name], pinned] = [sourceOf(reference), values[reference]];
  return pinned !== undefined && source.resolve ? source.resolve(state, name, pinned) : pinned;
}

/** The secrets among these values, line by line, the longest first. */
export function secretTextsIn(values: Values): string[] {
  return Object.entries(values)
    .filter(([reference]) => sourceOf(reference)[0].isSecret)
    .flatMap(([, value]) => value.split(/[\r\n]/).map((line) => line.trim()))
    .filter((line) => line.length >= MIN_MASKED_LENGTH)
    .sort((a, b) => b.length - a.length);
}

/** All that an app's output may hold: its secrets as they are now, and as its revisions and runs have them. */
export function secretTextsOf(state: State, app: string): string[] {
  const revisions = apps.get(state, app)?.revisions.map(({ number }) => revisionKey(app, number)) ?? [];
  const kept = [...revisions, ...unfinishedRunsOfApp(state, app).keys()].map(
    (key) => pinnedValues.get(state, key) ?? {},
  );
  const current = listSecrets(state, app).map(({ name }) => ({
    [secretReference(name)]: secretValue(state, app, name)!,
  }));
  return [...kept, ...current].flatMap(secretTextsIn);
}

/** Takes the secret values that are kept under this key out of a text, line by line. */
export function concealer(state: State, key: string): (text: string) => string {
  const hidden = secretTextsIn(pinnedValues.get(state, key) ?? {});
  return (text) => hidden.reduce((shown, line) => shown.replaceAll(line, MASK), text);
}
