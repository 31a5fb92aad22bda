// The kinds of value in a manifest. Each arrives as text, and says in its `meta` what an editor should accept.
import * as z from 'zod';
import { isMapping } from './mapping.js';
import { quote } from './faults.js';
import { nearest } from './names.js';
import { parseDurationMs, parseSizeMb } from './units.js';

const MAX_INT32 = 2 ** 31 - 1;
const MAX_DURATION_MS = 24 * 86_400_000;
const ANY_SCALAR = { type: ['string', 'number', 'boolean'] };

function expecting(what: string): { error: (issue: { input?: unknown }) => string } {
  return {
    error: ({ input }) => {
      if (input == null) return `is required, and must be ${what}`;
      const found = typeof input === 'string' ? quote(input) : Array.isArray(input) ? 'a list' : 'a mapping';
      return `must be ${what}, not ${found}`;
    },
  };
}

/** How YAML and JSON say that a key has no value, which is how a merged key is taken back. */
export function isUnset(value: unknown): boolean {
  return value == null || value === 'null' || value === '~';
}

/** One word or number. `parse` returns undefined for text that is not `what`. */
export function scalar<Parsed>(what: string, parse: (text: string) => Parsed | undefined): z.ZodType<Parsed, string> {
  return z.string(expecting(what)).transform((input, context) => {
    const parsed = input.length > 4096 || input.includes('\0') ? undefined : parse(input.trim());
    if (parsed === undefined) context.addIssue(expecting(what).error({ input }));
    return parsed ?? z.NEVER;
  });
}

export function matching(what: string, pattern: RegExp): z.ZodType<string, string> {
  return scalar(what, (text) => (pattern.test(text) ? text : undefined));
}

/** One of these words, in any case. */
export function oneOf<Word extends string>(words: readonly Word[]): z.ZodType<Word, string> {
  const find = (written: string): Word | undefined => words.find((word) => word === written.toLowerCase());
  return scalar(`one of ${words.join(', ')}`, find).meta({ examples: [...words] });
}

function within(least: number, most: number, value: number | undefined): number | undefined {
  return value !== undefined && value >= least && value <= most ? value : undefined;
}

export function wholeNumber(least: number, most: number): z.ZodType<number, string> {
  // Every command runs this as it starts, and the first toLocaleString takes 20 ms.
  const what = `a whole number from ${least} to ${String(most).replace(/\B(?=(\d{3})+$)/g, ',')}`;
  return scalar(what, (text) => within(least, most, /^\+?\d+(\.0+)?$/.test(text) ? Number(text) : undefined)).meta({
    type: ['integer', 'string'],
    minimum: least,
    maximum: most,
  });
}

export const trueOrFalse = scalar('true or false', (word) =>
  /^(true|yes|on)$/i.test(word) ? true : /^(false|no|off)$/i.test(word) ? false : undefined,
).meta({ type: ['boolean', 'string'] });

export const sizeMb = scalar('a size with a unit, such as 256MB or 1.5GB', (text) =>
  within(0, MAX_INT32, parseSizeMb(text)),
).meta({ title: 'size' });

export const positiveSizeMb = sizeMb.refine((mb) => mb > 0, 'must be more than 0');

export function durationMs(leastMs: number): z.ZodType<number, string> {
  const what = `a duration with a unit, such as 500ms, 90s or 1h30m, from ${leastMs}ms to 24d`;
  return scalar(what, (text) => within(leastMs, MAX_DURATION_MS, parseDurationMs(text))).meta({ title: 'duration' });
}

/** It may hold the placeholders of late values. */
export const text = z.string(expecting('text')).meta(ANY_SCALAR);

/** A list, or its only item without the brackets. */
export function listOf<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  const list = z.array(item).meta({ type: ['array', 'string', 'number'] });
  return z.preprocess((value): unknown => (Array.isArray(value) ? value : [value]), list);
}

/** A line for the shell, or a program and its arguments. Either way it becomes the latter. */
export const command = z
  .union([text, z.array(text)], expecting('a line for the shell, or a list of a program and its arguments'))
  .refine((value) => (typeof value === 'string' ? value : value[0])?.trim(), 'is empty')
  .refine(
    (value) => !Array.isArray(value) || !['CMD', 'CMD-SHELL'].includes(value[0]!),
    'leave out "CMD", or for "CMD-SHELL" write the command as one string',
  )
  .transform((value) => (typeof value === 'string' ? ['/bin/sh', '-c', value] : value))
  .meta({ title: 'command' });

/** A mapping whose keys the user chooses. Those are checked in rules.ts, so that a bad key hides no fault beneath it. */
export function mappingOf<Item extends z.ZodType>(what: string, item: Item): z.ZodRecord<z.ZodString, Item> {
  return z.record(z.string(), item, expecting(what));
}

export function textsOf(what: string): z.ZodType<Record<string, string>> {
  return mappingOf(
    what,
    z.preprocess((value) => value ?? '', text),
  );
}

/** A mapping with known keys. */
export function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const known = Object.keys(shape);
  const unknown = z.unknown().refine(() => false, {
    error: ({ path }) => {
      const { name, close } = nearest(String(path?.at(-1)), known)!;
      return close
        ? `unknown key; did you mean "${name}"?`
        : `unknown key; the nearest is "${name}", of ${known.join(', ')}`;
    },
  });
  const withoutUnset = (value: unknown): unknown =>
    isMapping(value)
      ? Object.fromEntries(Object.entries(value).filter(([key, item]) => !isUnset(item) || !known.includes(key)))
      : (value ?? {});
  const object = z.object(shape, expecting(`a mapping with keys such as "${known[0]}"`)).catchall(unknown);
  return z.preprocess(withoutUnset, object.meta({ additionalProperties: false })) as never;
}

/** Parses a value as the form that the caller chose for it. A union would report only that no form fits. */
export function parseAs<Form extends z.ZodType>(form: Form, value: unknown, context: z.RefinementCtx): z.output<Form> {
  const { data, error } = form.safeParse(value);
  for (const { path, message } of error?.issues ?? []) context.addIssue({ code: 'custom', path, message });
  return data ?? z.NEVER;
}

/** What an editor should accept. */
export function jsonSchemaOf(type: z.ZodType): z.core.JSONSchema.BaseSchema {
  return z.toJSONSchema(type, {
    io: 'input',
    target: 'draft-7',
    // zod takes the examples of a transformed value for outputs, and drops them. These are inputs.
    override({ zodSchema, jsonSchema }) {
      const examples = z.globalRegistry.get(zodSchema)?.examples;
      if (Array.isArray(examples)) jsonSchema.examples = examples;
    },
  });
}
