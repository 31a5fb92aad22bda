import { isRecord, own } from '../values/value.js';
import type { Documented } from './fields.js';
import { isTypo, isUsed, membersOf } from './own-members.js';

const KINDS = {
  boolean: { wanted: 'true or false', test: (value: unknown) => typeof value === 'boolean' },
  string: { wanted: 'a string', test: (value: unknown) => typeof value === 'string' },
  function: { wanted: 'a function', test: (value: unknown) => typeof value === 'function' },
  count: {
    wanted: 'a whole number, 0 or more',
    test: (value: unknown) => Number.isInteger(value) && Number(value) >= 0,
  },
  array: { wanted: 'an array', test: Array.isArray },
  object: { wanted: 'an object', test: isRecord },
  any: { wanted: '', test: () => true },
};

/** The kind of value that each of a type's keys takes. `tsc` keeps such a table complete. */
export type KnownOptions<T = Record<string, unknown>> = Record<keyof T, keyof typeof KINDS>;

export const DOCUMENTED: KnownOptions<Documented> = {
  description: 'string',
  markdown: 'boolean',
  deprecated: 'string',
};

/** On a definition these would hide nothing, and its author would think that they did. */
const HIDING = ['sensitive', 'writeOnly'];

/** Options that came after the first release. */
const LATER = [...Object.keys(DOCUMENTED), 'identity', 'movedFrom', 'source'];

function refuseKey(owner: string, key: string, known: KnownOptions, meant?: string): never {
  const hint = meant ? `; did you mean "${meant}"?` : ` (there are: ${Object.keys(known).sort().join(', ')})`;
  throw new Error(`${owner}: ${JSON.stringify(key)} is not an option here${hint}`);
}

function checkKinds(owner: string, options: Record<string, unknown>, known: KnownOptions, needed: string[]): void {
  for (const [name, kind] of Object.entries(known)) {
    if (options[name] == null) {
      if (needed.includes(name)) throw new Error(`${owner} needs ${kind === 'function' ? `a ${name} function` : name}`);
    } else if (!KINDS[kind].test(options[name])) {
      throw new Error(`${owner}: ${name} must be ${KINDS[kind].wanted}`);
    }
  }
}

/** Refuses a member that nothing uses, and that looks like an option which the definition lacks. */
function refuseTypos(owner: string, definition: object, known: KnownOptions): void {
  const members = membersOf(definition);
  const lacking = Object.entries(known).filter(([name]) => !members.has(name));
  for (const [key, { value }] of members) {
    if (own(known, key)) continue;
    const meant = lacking.find(([name, kind]) => KINDS[kind].test(value) && isTypo(key, name))?.[0];
    const isMisplaced = value === true && HIDING.some((name) => isTypo(key, name));
    if ((meant || isMisplaced) && !isUsed(definition, key)) refuseKey(owner, key, known, meant);
  }
}

/** Refuses an unknown option, which would otherwise do nothing. An instance of a class may have members of its own. */
export function checkOptions(owner: string, options: unknown, known: KnownOptions, needed: string[] = []): void {
  if (!isRecord(options)) throw new Error(`${owner}: the options must be an object`);
  const isPlain = [Object.prototype, null].includes(Object.getPrototypeOf(options));
  const unknown = isPlain && Object.keys(options).find((name) => !own(known, name));
  if (unknown) refuseKey(owner, unknown, known);
  checkKinds(owner, options, known, needed);
}

/** For a definition whose only members of its own are those of a class, or those that its functions use. */
export function checkClosedDefinition(owner: string, definition: unknown, known: KnownOptions, needed: string[]): void {
  if (!isRecord(definition)) throw new Error(`${owner}: the options must be an object`);
  refuseTypos(owner, definition, known);
  const isPlain = Object.getPrototypeOf(definition) === Object.prototype;
  const unknown = isPlain && Object.keys(definition).find((name) => !own(known, name) && !isUsed(definition, name));
  if (unknown) refuseKey(owner, unknown, known);
  checkKinds(owner, definition, known, needed);
}

/** For a definition that released providers have given members of their own. Returns it as the SDK is to read it. */
export function checkDefinition<T>(owner: string, definition: T, known: KnownOptions, needed: string[] = []): T {
  if (!isRecord(definition)) throw new Error(`${owner}: the options must be an object`);
  refuseTypos(owner, definition, known);
  // A helper may be older than the option whose name it has, as with a method `identity`.
  const options = Object.entries(known).filter(
    ([name, kind]) =>
      !LATER.includes(name) ||
      definition[name] == null ||
      KINDS[kind].test(definition[name]) ||
      !isUsed(definition, name),
  );
  const bound = (value: unknown): unknown => (typeof value === 'function' ? value.bind(definition) : value);
  const read =
    options.length === Object.keys(known).length
      ? definition
      : Object.fromEntries(options.map(([name]) => [name, bound(definition[name])]));
  checkKinds(owner, read, known, needed);
  return read as T;
}
