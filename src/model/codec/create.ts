import { BbsError } from '../errors.js';
import { given } from '../go/nil.js';
import { MAX_NESTING, TOO_DEEP } from '../limits.js';
import { type Field, type Fields, Kind, type Layout, Shape } from './layout.js';

/** Deep enough for `validate` to report the nesting limit, and shallow enough for the stack. */
const MAX_DEPTH = 8 * MAX_NESTING;

/** Assignment would take the key `__proto__` for the map's prototype. */
export function setEntry(map: Fields, key: string, value: unknown): void {
  if (key !== '__proto__') map[key] = value;
  else Object.defineProperty(map, key, { value, enumerable: true, writable: true, configurable: true });
}

export function unsetValue(field: Field): unknown {
  switch (field.shape) {
    case Shape.List:
      return [];
    case Shape.Map:
      return {};
    case Shape.Always:
      return emptyMessage(field.message!);
    default:
      return field.zero;
  }
}

function bareMessage(layout: Layout): Fields {
  // Begins as `{}`, like the layout's specimen: a literal with a property has another hidden class.
  const message: Fields = {};
  message.$typeName = layout.typeName;
  return message;
}

export function emptyMessage(layout: Layout): Fields {
  const message = bareMessage(layout);
  for (const field of layout.present) message[field.name] = unsetValue(field);
  return message;
}

function completeMap(field: Field, map: Fields, depth: number): Fields {
  // Empty routes that a program sets are an update, which JSON must not turn into null.
  if (field.kind === Kind.Bytes) return given(map);
  if (field.kind !== Kind.Message) return map;
  const whole: Fields = {};
  for (const key of Object.keys(map)) setEntry(whole, key, complete(field.message!, (map[key] ?? {}) as Fields, depth));
  return Object.keys(whole).length > 0 ? whole : map;
}

function completeValue(field: Field, value: unknown, depth: number): unknown {
  if (field.shape === Shape.Map) return completeMap(field, value as Fields, depth);
  if (field.kind !== Kind.Message) return value;
  if (field.shape !== Shape.List) return complete(field.message!, value as Fields, depth);
  const items = value as (Fields | null)[];
  if (items.length === 0) return items;
  // A missing action is a fault that `validate` names.
  return items.map((item) => (item || !field.message!.nests ? complete(field.message!, item ?? {}, depth) : item));
}

/** Fills in whatever is left out, at every depth. A whole message is kept, not copied. */
export function complete(layout: Layout, partial: Fields, depth = 0): Fields {
  if (partial.$typeName === layout.typeName) return partial;
  if (layout.nests && ++depth > MAX_DEPTH) throw new BbsError('InvalidRequest', TOO_DEEP);
  const message = bareMessage(layout);
  const keepsAll = layout.present.length === layout.fields.length;
  for (const field of layout.fields) {
    const value = partial[field.name];
    if (value != null) message[field.name] = completeValue(field, value, depth);
    else if (keepsAll || field.shape !== Shape.Optional) message[field.name] = unsetValue(field);
  }
  return message;
}
