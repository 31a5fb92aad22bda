import { isRecord, own } from '../values/value.js';
import type { Documented } from './fields.js';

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

/** Refuses a misspelt option, which would otherwise do nothing. An instance of a class may have members of its own. */
export function checkOptions(owner: string, options: unknown, known: KnownOptions, needed: string[] = []): void {
  if (!isRecord(options)) throw new Error(`${owner}: the options must be an object`);
  const isPlain = [Object.prototype, null].includes(Object.getPrototypeOf(options));
  const unknown = isPlain && Object.keys(options).find((name) => !own(known, name));
  if (unknown) {
    const names = Object.keys(known).sort().join(', ');
    throw new Error(`${owner}: ${JSON.stringify(unknown)} is not an option here (there are: ${names})`);
  }
  for (const [name, kind] of Object.entries(known)) {
    if (options[name] == null) {
      if (needed.includes(name)) throw new Error(`${owner} needs ${kind === 'function' ? `a ${name} function` : name}`);
    } else if (!KINDS[kind].test(options[name])) {
      throw new Error(`${owner}: ${name} must be ${KINDS[kind].wanted}`);
    }
  }
}
