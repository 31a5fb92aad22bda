import type { AttributePath } from '../diagnostics.js';
import { convert } from '../values/convert.js';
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
import { type BlockField, isBlock, mapBlocks, typeOf } from './field-schema.js';
import type { Fields } from './fields.js';

export function withDefaults(fields: Fields, config: Value): Values {
  return mapValues(fields, (field, name) => {
    const value = child(config, name);
    if (isBlock(field)) return mapBlocks(value, (block) => withDefaults(field.fields, block));
    return value ?? convert(typeOf(field), field.options.default, 'config');
  });
}

/** Makes unknown what an apply will compute: whatever has no value yet, and, if `recompute`, whatever is not stable. */
export function markComputed(fields: Fields, planned: Value, recompute: boolean): Values {
  return mapValues(fields, (field, name) => {
    const value = child(planned, name);
    // An element of a set that still has its computed values has not changed.
    if (isBlock(field))
      return mapBlocks(value, (block) => markComputed(field.fields, block, recompute && field.kind !== 'blockSet'));
    const { computed, optional, stable } = field.options;
    return computed && (value === null || (recompute && !optional && !stable)) ? UNKNOWN : value;
  });
}

/** Only the parts of blocks whose change replaces the object. Null if no such part is set. */
function replacingParts(field: BlockField, value: Value): Value {
  if (value === UNKNOWN) return hasReplacingParts(field) ? UNKNOWN : null;
  if (Array.isArray(value)) {
    const parts = value.map((block) => replacingParts(field, block));
    while (parts.at(-1) === null) parts.pop();
    return parts.length === 0 ? null : parts.filter((part) => part !== null || field.kind === 'blockList');
  }
  const parts = mapValues(field.fields, (inner, name) => {
    if (inner.options.replace) return child(value, name);
    return isBlock(inner) ? replacingParts(inner, child(value, name)) : null;
  });
  return value === null || Object.values(parts).every((part) => part === null) ? null : parts;
}

function hasReplacingParts(field: BlockField): boolean {
  return Object.values(field.fields).some(
    (inner) => inner.options.replace || (isBlock(inner) && hasReplacingParts(inner)),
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
    if (!isBlock(field)) return false;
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
    const match = type[0] === 'set' ? candidates.find(agrees) : undefined;
    return fillUnknown(element, item, match ?? candidates[index] ?? null);
  });
}
