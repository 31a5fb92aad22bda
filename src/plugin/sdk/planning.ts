import type { AttributePath } from '../diagnostics.js';
import { sameValue } from '../values/equality.js';
import { typeAt, type ValueType } from '../values/schema.js';
import {
  child,
  hasUnknown,
  isValues,
  mapValues,
  UNKNOWN,
  unknownAsNull,
  type Value,
  type Values,
} from '../values/value.js';
import { defaultOf, isNesting, itemAt, mapObjects, type NestingField, nestingOf, typeOf } from './field-schema.js';
import type { AnyField, Fields } from './fields.js';

export function withDefaults(fields: Fields, config: Value): Values {
  return mapValues(fields, (field, name) => withDefault(field, child(config, name)));
}

export function withDefault(field: AnyField, configured: Value): Value {
  const value = configured ?? defaultOf(field);
  return isNesting(field) ? mapObjects(field, value, (object) => withDefaults(field.fields, object)) : value;
}

/** Makes unknown what an apply will compute: whatever has no value yet, and, if `recompute`, whatever is not stable. */
export function markComputed(fields: Fields, planned: Value, recompute: boolean): Values {
  return mapValues(fields, (field, name) => {
    const value = child(planned, name);
    const { computed, optional, stable } = field.options;
    if (computed && (value === null || (recompute && !optional && !stable))) return UNKNOWN;
    if (!isNesting(field) || (computed && !optional)) return value;
    // An element of a set that still has its computed values has not changed.
    const recomputeParts = recompute && !stable && nestingOf(field) !== 'set';
    return mapObjects(field, value, (object) => markComputed(field.fields, object, recomputeParts));
  });
}

/** Gives each write-only attribute the value that it has in `source`. A null source clears them all. */
export function withWriteOnly(fields: Fields, values: Value, source: Value): Values {
  return mapValues(fields, (field, name) => {
    const value = child(values, name);
    const given = child(source, name);
    if (field.options.writeOnly) return given;
    if (!isNesting(field)) return value;
    return mapObjects(field, value, (object, key) => withWriteOnly(field.fields, object, itemAt(given, key)));
  });
}

/** Only the parts whose change replaces the object. Null if no such part is set. */
function replacingParts(field: NestingField, value: Value): Value {
  if (value === UNKNOWN) return hasReplacingParts(field) ? UNKNOWN : null;
  const orNull = (parts: Values): Value => (Object.values(parts).every((part) => part === null) ? null : parts);
  const parts = mapObjects(field, value, (object) =>
    orNull(
      mapValues(field.fields, (inner, name) => {
        if (inner.options.replace) return child(object, name);
        return isNesting(inner) ? replacingParts(inner, child(object, name)) : null;
      }),
    ),
  );
  if (isValues(parts) && nestingOf(field) === 'map')
    return orNull(Object.fromEntries(Object.entries(parts).filter(([, part]) => part !== null)));
  if (!Array.isArray(parts)) return parts;
  while (parts.at(-1) === null) parts.pop();
  return parts.length === 0 ? null : parts.filter((part) => part !== null || nestingOf(field) === 'list');
}

function hasReplacingParts(field: NestingField): boolean {
  return Object.values(field.fields).some(
    (inner) => inner.options.replace || (isNesting(inner) && hasReplacingParts(inner)),
  );
}

export function changedNames(fields: Fields, prior: Values, planned: Values): string[] {
  const changed = Object.entries(fields).filter(
    ([name, field]) => !sameValue(typeOf(field), child(prior, name), child(planned, name)),
  );
  return changed.map(([name]) => name);
}

/** The changed attributes and blocks that the schema says cannot change in place. */
export function replacingPaths(fields: Fields, prior: Values, planned: Values): AttributePath[] {
  const replaces = (name: string): boolean => {
    const field = fields[name];
    if (!field || field.options.replace) return true;
    if (!isNesting(field)) return false;
    return !sameValue(
      typeOf(field),
      replacingParts(field, child(prior, name)),
      replacingParts(field, child(planned, name)),
    );
  };
  return changedNames(fields, prior, planned)
    .filter(replaces)
    .map((name) => [name]);
}

/** The object with the most parts in common with `planned`, for a result that changed or added some. */
function nearest(type: ValueType, planned: Value, candidates: Value[]): Value | undefined {
  if (!isValues(planned)) return undefined;
  const scores = candidates.map(
    (candidate) =>
      Object.entries(planned).filter(([name, part]) => sameValue(typeAt(type, name), part, child(candidate, name)))
        .length,
  );
  const best = Math.max(...scores);
  return scores.indexOf(best) === scores.lastIndexOf(best) ? candidates[scores.indexOf(best)] : undefined;
}

/** Fills the unknown parts of a plan from a result. Known parts stand, since Terraform refuses any change to them. */
export function fillUnknown(type: ValueType, planned: Value, result: Value): Value {
  if (planned === UNKNOWN) return unknownAsNull(result);
  if (!hasUnknown(planned)) return planned;
  if (isValues(planned))
    return mapValues(planned, (item, key) => fillUnknown(typeAt(type, key), item, child(result, key)));
  const element = typeAt(type, 0);
  const candidates = Array.isArray(result) ? result : [];
  return (planned as Value[]).map((item, index) => {
    const agrees = (candidate: Value): boolean => sameValue(element, fillUnknown(element, item, candidate), candidate);
    const match = type[0] === 'set' ? (candidates.find(agrees) ?? nearest(element, item, candidates)) : undefined;
    return fillUnknown(element, item, match ?? candidates[index] ?? null);
  });
}
