import { AttributeError, type AttributePath, kindOf } from '../diagnostics.js';
import { convert, impliedType } from '../values/convert.js';
import { parseType, typeAt, type ValueType } from '../values/schema.js';
import {
  child,
  hasUnknown,
  isRecord,
  isValues,
  mapValues,
  MAX_DEPTH,
  own,
  UNKNOWN,
  type Unknown,
  type Value,
  type Values,
} from '../values/value.js';
import { keepEquivalent } from './equivalence.js';
import { defaultOf, elementOf, isBlock, typeOf } from './field-schema.js';
import type { AnyField, Fields } from './fields.js';
import { Secrets } from './secrets.js';

const fieldAt = (field: AnyField, key: string | number): AnyField | undefined =>
  elementOf(field) ?? ('fields' in field ? own(field.fields, String(key)) : undefined);

/** A Date, Map, Set or Promise has no keys, and would pass for an empty object. */
function refuseBuiltIn(value: unknown, path: AttributePath): void {
  const tag = Object.prototype.toString.call(value).slice('[object '.length, -1);
  if ((isRecord(value) && tag !== 'Object') || typeof value === 'function')
    throw new AttributeError(path, `must be plain data, not a ${tag}`);
}

/** As in JSON, a key whose value is undefined is not there. */
function plainData(value: unknown, path: AttributePath): unknown {
  if (path.length > MAX_DEPTH)
    throw new AttributeError(path.slice(0, 1), `must be nested no deeper than ${MAX_DEPTH} levels`);
  refuseBuiltIn(value, path);
  if (Array.isArray(value)) return Array.from(value, (item, index) => plainData(item, [...path, index]));
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(entries.map(([key, item]) => [key, plainData(item, [...path, key])]));
}

/** Carries values to the handlers of one call and back. */
export class HandlerValues {
  private readonly rounded = new Map<number, string>();

  /** With `fromStored`, a handler had a stored state, and may hand a dynamic value back as `{ type, value }`. */
  constructor(
    readonly secrets = new Secrets(),
    private readonly fromStored = false,
  ) {}

  /** Null becomes undefined. So does an unknown value, unless `unknownAs` says otherwise. */
  give<T>(fields: Fields, values: Values, unknownAs?: Unknown): T {
    this.secrets.note(fields, values);
    return this.giveValue({ kind: 'block', fields, options: {} }, values, unknownAs, []) as T;
  }

  giveValue(field: AnyField, value: Value, unknownAs: Unknown | undefined, path: AttributePath): unknown {
    if (value === null) return isBlock(field) && elementOf(field) ? [] : undefined;
    if (value === UNKNOWN) return unknownAs;
    if (field.kind === 'dynamic') return this.giveTyped('dynamic', value, unknownAs) ?? undefined;
    const giveAt = (item: Value, key: string | number): unknown => {
      const inner = fieldAt(field, key) ?? field;
      // A plan cannot fill in a part of a plain value, so only handlers see its default.
      return this.giveValue(inner, item ?? (field.kind === 'object' ? defaultOf(inner) : null), unknownAs, [
        ...path,
        key,
      ]);
    };
    if (Array.isArray(value)) return value.map(giveAt);
    if (isValues(value)) return mapValues(value, giveAt);
    if (field.kind !== 'bigint') return this.giveTyped(typeOf(field), value, unknownAs);
    if (!/^-?\d+$/.test(String(value))) throw new AttributeError(path, 'must be a whole number');
    return BigInt(value);
  }

  private giveTyped(type: ValueType, value: Value, unknownAs: Unknown | undefined): unknown {
    if (value === UNKNOWN) return unknownAs;
    if (type === 'dynamic' && value !== null)
      return this.giveTyped(parseType(child(value, 'type')), child(value, 'value'), unknownAs);
    const giveAt = (item: Value, key: string | number): unknown => this.giveTyped(typeAt(type, key), item, unknownAs);
    if (Array.isArray(value)) return value.map(giveAt);
    if (isValues(value)) return mapValues(value, giveAt);
    if (type !== 'number' || typeof value !== 'string') return value;
    this.rounded.set(Number(value), value);
    return Number(value);
  }

  /** Takes the attributes that a handler returned. Names outside the schema are dropped. */
  take(fields: Fields, returned: unknown, previous: Values): Values {
    if (returned == null) return {};
    if (!isRecord(returned)) throw new Error(`the provider returned ${kindOf(returned)} in place of attributes`);
    const named = Object.entries(fields).filter(([name]) => name in returned);
    const values = mapValues(Object.fromEntries(named), (field, name) =>
      keepEquivalent(field, this.takeValue(field, returned[name], [name]), child(previous, name)),
    );
    this.secrets.note(fields, values);
    return values;
  }

  takeValue(field: AnyField, returned: unknown, path: AttributePath): Value {
    try {
      return convert(typeOf(field), this.asStored(field, returned, path), 'state', path);
    } catch (error) {
      if (!(error instanceof AttributeError)) throw error;
      throw new AttributeError(error.path, `the value that the provider returned ${error.message}`);
    }
  }

  private asStored(field: AnyField | undefined, value: unknown, path: AttributePath): unknown {
    if (!field || field.options.writeOnly || value == null) return null;
    if (field.kind === 'dynamic') return this.asDynamic(value, path);
    if (field.kind === 'number') return this.withDigits(value);
    if (field.kind === 'bigint' && typeof value === 'number' && !Number.isInteger(value))
      throw new AttributeError(path, 'must be a whole number');
    if (!('fields' in field) && !('element' in field)) return value;
    refuseBuiltIn(value, path);
    const storedAt = (item: unknown, key: string | number): unknown =>
      this.asStored(fieldAt(field, key), item, [...path, key]);
    if (!Array.isArray(value)) return isRecord(value) ? mapValues(value, storedAt) : value;
    // Protocol 4 stores a single block as a list of one, which `convert` unwraps.
    const isRepeated = ['list', 'set'].includes(typeOf(field)[0]);
    return value.map(isRepeated ? storedAt : (part) => this.asStored(field, part, path));
  }

  private asDynamic(returned: unknown, path: AttributePath): unknown {
    if (this.fromStored && isRecord(returned) && String(Object.keys(returned).sort()) === 'type,value') return returned;
    const value = plainData(returned, path);
    // Its type is not known either.
    if (hasUnknown(value)) return UNKNOWN;
    return { type: impliedType(value), value: this.withDigits(value) };
  }

  private withDigits(value: unknown): unknown {
    if (this.rounded.size === 0) return value;
    if (Array.isArray(value)) return value.map((item) => this.withDigits(item));
    if (isRecord(value)) return mapValues(value, (item) => this.withDigits(item));
    return this.rounded.get(value as number) ?? value;
  }
}

/** Takes the whole state that a handler made from a stored one. */
export function takeStored(fields: Fields, returned: unknown): Values {
  return new HandlerValues(new Secrets(), true).takeValue(
    { kind: 'block', fields, options: {} },
    returned ?? {},
    [],
  ) as Values;
}
