import { AttributeError, type AttributePath } from '../diagnostics.js';
import { convert } from '../values/convert.js';
import { sameValue } from '../values/equality.js';
import { child, isRecord, isValues, mapValues, own, UNKNOWN, type Value, type Values } from '../values/value.js';
import { isBlock, typeOf } from './field-schema.js';
import type { AnyField, Fields } from './fields.js';

const isRepeated = (field: AnyField): boolean => field.kind === 'blockList' || field.kind === 'blockSet';
const isBlank = (value: Value): boolean =>
  value === null || (typeof value === 'object' && Object.keys(value).length === 0);

/** The field that describes what `field` holds at this key. */
function fieldAt(field: AnyField, key: string | number): AnyField {
  if ('element' in field) return field.element;
  if (!('fields' in field)) return field;
  return isRepeated(field) ? { ...field, kind: 'block' } : (own(field.fields, String(key)) ?? field);
}

/** Carries values to the handlers of one call and back. */
export class HandlerValues {
  private readonly rounded = new Map<number, string>();

  /** Null becomes undefined. So does an unknown value, unless `unknownAs` says otherwise. */
  give<T>(fields: Fields, values: Values, unknownAs?: typeof UNKNOWN): T {
    return this.giveValue({ kind: 'object', fields, options: {} }, values, unknownAs, []) as T;
  }

  giveValue(field: AnyField, value: Value, unknownAs: typeof UNKNOWN | undefined, path: AttributePath): unknown {
    if (value === null) return isRepeated(field) ? [] : undefined;
    if (value === UNKNOWN) return unknownAs;
    const giveAt = (item: Value, key: string | number): unknown =>
      this.giveValue(fieldAt(field, key), item, unknownAs, [...path, key]);
    if (Array.isArray(value)) return value.map(giveAt);
    if (isValues(value)) return mapValues(value, giveAt);
    if (field.kind === 'bigint') {
      if (!/^-?\d+$/.test(String(value))) throw new AttributeError(path, 'must be a whole number');
      return BigInt(value);
    }
    if (field.kind !== 'number' || typeof value !== 'string') return value;
    this.rounded.set(Number(value), value);
    return Number(value);
  }

  /** Takes the attributes that a handler returned. Names outside the schema are dropped. */
  take(fields: Fields, returned: unknown, previous: Values): Values {
    if (returned == null) return {};
    if (!isRecord(returned)) throw new Error(`the provider returned a ${typeof returned} in place of attributes`);
    const named = Object.entries(fields).filter(([name]) => name in returned);
    return mapValues(Object.fromEntries(named), (field, name) => {
      try {
        const value = convert(typeOf(field), this.restoreDigits(field, returned[name]), 'state', [name]);
        return keepBlanks(field, value, child(previous, name));
      } catch (error) {
        if (!(error instanceof AttributeError)) throw error;
        throw new AttributeError(error.path, `the value that the provider returned ${error.message}`);
      }
    });
  }

  private restoreDigits(field: AnyField, value: unknown): unknown {
    if (this.rounded.size === 0) return value;
    if (field.kind === 'number') return this.rounded.get(value as number) ?? value;
    if (!('fields' in field) && !('element' in field)) return value;
    const restoreAt = (item: unknown, key: string | number): unknown => this.restoreDigits(fieldAt(field, key), item);
    if (Array.isArray(value)) return value.map(restoreAt);
    return isRecord(value) ? mapValues(value, restoreAt) : value;
  }
}

/** Few systems tell an empty collection from none, and a handler that swaps one for the other has seen no drift. */
function keepBlanks(field: AnyField, value: Value, previous: Value): Value {
  if (value === null && isRepeated(field)) return [];
  if ('element' in field) return !field.options.computed && isBlank(value) && isBlank(previous) ? previous : value;
  if (!isBlock(field)) return value;
  if (isValues(value))
    return mapValues(value, (item, name) => keepBlanks(fieldAt(field, name), item, child(previous, name)));
  if (!Array.isArray(value)) return value;
  const earlier = Array.isArray(previous) ? previous : [];
  const element = fieldAt(field, 0);
  return value.map((item, index) => {
    const isSame = (candidate: Value): boolean =>
      sameValue(typeOf(element), keepBlanks(element, item, candidate), candidate);
    return keepBlanks(element, item, (field.kind === 'blockSet' ? earlier.find(isSame) : earlier[index]) ?? null);
  });
}
