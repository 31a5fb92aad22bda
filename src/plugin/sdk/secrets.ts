import { isRecord, own } from '../values/value.js';
import { elementOf } from './field-schema.js';
import type { AnyField, Fields } from './fields.js';

const MASK = '(sensitive value)';
/** A shorter text is part of too many ordinary words. */
const MIN_LENGTH = 4;
const MAX_RECENT = 1000;

/** The latest secrets of every call, for a crash, which belongs to none. */
const recent = new Set<string>();

const partsOf = (value: unknown): unknown[] => (typeof value === 'object' && value ? Object.values(value) : []);
const textsIn = (value: unknown): string[] => (typeof value === 'string' ? [value] : partsOf(value).flatMap(textsIn));

function secretsIn(field: AnyField, value: unknown, isSecret: boolean | undefined): string[] {
  isSecret ||= field.options.sensitive || field.options.writeOnly;
  const element = elementOf(field);
  if (element) return partsOf(value).flatMap((item) => secretsIn(element, item, isSecret));
  if ('fields' in field) return secretsAmong(field.fields, value, isSecret);
  return isSecret ? textsIn(field.kind === 'dynamic' && isRecord(value) ? value.value : value) : [];
}

function secretsAmong(fields: Fields, values: unknown, isSecret?: boolean): string[] {
  if (!isRecord(values)) return [];
  return Object.entries(fields).flatMap(([name, field]) => secretsIn(field, own(values, name), isSecret));
}

/** Libraries quote a value as it is, as JSON or as part of a URL. */
function masked(text: string, secrets: Iterable<string>): string {
  const forms = [...secrets].flatMap((secret) => [
    secret,
    JSON.stringify(secret).slice(1, -1),
    encodeURIComponent(Buffer.from(secret).toString()),
  ]);
  // The longest first, since one secret may hold another. Split, so that none is looked for in a mask.
  forms.sort((a, b) => b.length - a.length);
  return forms.reduce((pieces, form) => pieces.flatMap((piece) => piece.split(form)), [text]).join(MASK);
}

export const maskRecentSecrets = (text: string): string => masked(text, recent);

/** The sensitive and write-only strings that handlers have seen. Terraform prints a provider's messages as they are. */
export class Secrets {
  private readonly texts: Set<string>;

  constructor(inherited?: Secrets) {
    this.texts = new Set(inherited?.texts);
  }

  note(fields: Fields, values: unknown): void {
    for (const text of secretsAmong(fields, values)) {
      if (text.length < MIN_LENGTH) continue;
      this.texts.add(text);
      recent.delete(text);
      recent.add(text);
      if (recent.size > MAX_RECENT) recent.delete(recent.values().next().value ?? '');
    }
  }

  mask(text: string): string {
    return masked(text, this.texts);
  }
}
