import { sameValue } from '../values/equality.js';
import { parseType } from '../values/schema.js';
import { child, isValues, mapValues, UNKNOWN, type Value, type Values } from '../values/value.js';
import { defaultOf, elementOf, holdsDynamic, isBlock, isNesting, itemAt, typeOf } from './field-schema.js';
import type { AnyField, Fields } from './fields.js';
import { fillUnknown, markComputed } from './planning.js';

const isBlank = (value: Value): boolean =>
  value === null || (typeof value === 'object' && Object.keys(value).length === 0);

/**
 * Keeps the previous value wherever a handler returned another form of it, and so has seen no drift. Few systems tell
 * an empty collection from none, and plain data does not tell a list from a set or a tuple.
 */
export function keepEquivalent(field: AnyField, value: Value, previous: Value): Value {
  if (value === UNKNOWN) return value;
  if (field.kind === 'dynamic') {
    if (!isValues(previous)) return value;
    return sameValue(parseType(previous.type), child(value, 'value'), child(previous, 'value')) ? previous : value;
  }
  const element = elementOf(field);
  const { computed, optional } = field.options;
  if (element && isBlock(field) && value === null) return [];
  if (element && !isBlock(field) && !computed && isBlank(value) && isBlank(previous)) return previous;
  // Only a configuration has a form to keep.
  if (computed && !optional && !holdsDynamic(field)) return value;
  if (!isNesting(field) && (previous === null || previous === UNKNOWN)) return value;
  if (element) return 'fields' in element ? keepElements(field, element, value, previous) : value;
  if (!('fields' in field) || !isValues(value)) return value;
  return mapValues(field.fields, (part, name) => {
    const item = child(value, name);
    const before = child(previous, name);
    const isDefault = !isNesting(field) && before === null && sameValue(typeOf(part), item, defaultOf(part));
    return isDefault ? null : keepEquivalent(part, item, before);
  });
}

function keepElements(field: AnyField, element: AnyField & { fields: Fields }, value: Value, previous: Value): Value {
  const keep = (item: Value, key: string | number): Value => keepEquivalent(element, item, itemAt(previous, key));
  if (isValues(value)) return mapValues(value, keep);
  if (!Array.isArray(value)) return value;
  if (typeOf(field)[0] !== 'set') return value.map(keep);
  if (sameValue(typeOf(field), value, previous)) return value;
  const earlier = Array.isArray(previous) ? previous : [];
  return value.map((item) => {
    const isSame = (candidate: Value): boolean => {
      const kept = keepEquivalent(element, item, candidate);
      // After an apply, the element has computed parts that its predecessor lacks.
      const filled = fillUnknown(typeOf(element), markComputed(element.fields, candidate, false), kept);
      return sameValue(typeOf(element), kept, filled);
    };
    return keepEquivalent(element, item, earlier.find(isSame) ?? null);
  });
}

/** A value as handlers see it: with the defaults of plain objects' parts filled in. */
function withPartDefaults(field: AnyField, value: Value): Value {
  const element = elementOf(field);
  if (element && Array.isArray(value)) return value.map((item) => withPartDefaults(element, item));
  if (!isValues(value)) return value;
  if (element) return mapValues(value, (item) => withPartDefaults(element, item));
  if (!('fields' in field)) return value;
  return mapValues(field.fields, (part, name) =>
    withPartDefaults(part, child(value, name) ?? (field.kind === 'object' ? defaultOf(part) : null)),
  );
}

/** A plan keeps the prior value where only a default is spelt out or left out, as it is after an import. */
export function keepPriorDefaults(fields: Fields, proposed: Values, prior: Values): Values {
  return mapValues(fields, (field, name) => {
    const value = child(proposed, name);
    const before = child(prior, name);
    const isSame = sameValue(typeOf(field), withPartDefaults(field, value), withPartDefaults(field, before));
    return isSame ? before : value;
  });
}
