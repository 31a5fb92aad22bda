// Late values. Each revision keeps its own copy of those that it refers to, and only an order to a cell carries them.
import { referencesIn } from '../../../manifest/late-values.js';
import type { State } from '../../state/state.js';
import { type App, pinnedValues, type Revision, type Values } from '../records.js';
import { secretValue } from '../secrets/secrets.js';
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

/** Hiding anything shorter would garble output, and show the value by its gaps. */
const MIN_CONCEALED_LENGTH = 4;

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

/** Takes the secret values that are kept under this key out of a text, line by line. */
export function concealer(state: State, key: string): (text: string) => string {
  const hidden = Object.entries(pinnedValues.get(state, key) ?? {})
    .filter(([reference]) => sourceOf(reference)[0].isSecret)
    .flatMap(([, value]) => value.split('\n').map((line) => line.trim()))
    .filter((line) => line.length >= MIN_CONCEALED_LENGTH)
    .sort((a, b) => b.length - a.length);
  return (text) => hidden.reduce((shown, line) => shown.replaceAll(line, '[secret]'), text);
}
