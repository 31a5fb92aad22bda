// What one JSON Schema promised and a later one does not.
import fc from 'fast-check';

const LOWER_BOUNDS = ['minimum', 'exclusiveMinimum', 'minLength', 'minItems', 'minProperties'];
const UPPER_BOUNDS = ['maximum', 'exclusiveMaximum', 'maxLength', 'maxItems', 'maxProperties'];
const ANY_TYPE = ['null', 'boolean', 'number', 'string', 'array', 'object'];

/** A schema as alternatives that have one type each, and at most one value. */
function formsOf(schema = {}) {
  if (schema.$ref || schema.allOf || schema.not) throw new Error(`cannot compare ${JSON.stringify(schema)}`);
  const { anyOf, oneOf = anyOf, enum: values, type = ANY_TYPE, ...rest } = schema === true ? {} : schema;
  if (oneOf) return oneOf.flatMap((form) => formsOf({ ...rest, ...form }));
  if (values) return values.map((value) => ({ ...rest, type: [type].flat()[0], const: value }));
  return [type].flat().map((one) => ({ ...rest, type: one }));
}

const nameOf = (form) => ('const' in form ? JSON.stringify(form.const) : form.type);
const isOfType = (form, { type }) => form.type === type || (form.type === 'integer' && type === 'number');
const isWithin = (form, other) => isOfType(form, other) && (!('const' in other) || form.const === other.const);

/** Whether one pattern takes all that another does cannot be told in general, so texts that it took are tried. */
function takesAllOf(before = '^.*$', after) {
  if (before === after) return true;
  // The generator knows no look-ahead.
  const texts = fc.stringMatching(new RegExp(before.replace(/\(\?!.*?\)/g, '')), { size: 'max' });
  const taken = fc.sample(texts, { seed: 1, numRuns: 1000 }).filter((text) => new RegExp(before).test(text));
  return taken.every((text) => new RegExp(after).test(text));
}

function* tighterLimits(before, after, path) {
  const tighter = [
    ...LOWER_BOUNDS.filter((key) => after[key] > (before[key] ?? -Infinity)),
    ...UPPER_BOUNDS.filter((key) => after[key] < (before[key] ?? Infinity)),
    ...(after.format && after.format !== before.format ? ['format'] : []),
    ...(after.pattern && !takesAllOf(before.pattern, after.pattern) ? ['pattern'] : []),
  ];
  for (const key of tighter) yield `${path} has a new ${key}: ${after[key]}`;
}

function* propertyBreaks(before, after, side, path) {
  const [wasRequired, isRequired] = [before.required ?? [], after.required ?? []];
  for (const [name, schema] of Object.entries(before.properties ?? {})) {
    if (!Object.hasOwn(after.properties ?? {}, name)) yield `${path}.${name} is gone`;
    else if (side === 'output' && wasRequired.includes(name) && !isRequired.includes(name))
      yield `${path}.${name} may now be absent`;
    else yield* schemaBreaks(schema, after.properties[name], side, `${path}.${name}`);
  }
  if (before.additionalProperties) {
    if (after.additionalProperties === false) yield `${path}.* is gone`;
    else yield* schemaBreaks(before.additionalProperties, after.additionalProperties, side, `${path}.*`);
  }
  if (side === 'output') return;
  for (const name of isRequired) if (!wasRequired.includes(name)) yield `${path}.${name} is now required`;
  for (const pattern of Object.keys(before.patternProperties ?? {}))
    if (!after.patternProperties?.[pattern]) yield `${path} no longer takes keys like ${pattern}`;
  if (after.propertyNames) yield* tighterLimits(before.propertyNames ?? {}, after.propertyNames, `${path}'s keys`);
}

function* formBreaks(before, after, side, path) {
  if (side === 'input') yield* tighterLimits(before, after, path);
  else if (before.format !== undefined && before.format !== after.format)
    yield `${path} is no longer a ${before.format}`;
  if (before.type === 'object') yield* propertyBreaks(before, after, side, path);
  if (before.type === 'array' && (before.items ?? after.items))
    yield* schemaBreaks(before.items, after.items, side, `${path}[]`);
}

/**
 * An `input` must still take all that it took. An `output` must still have all that it had, in the same types, and may
 * gain fields and the values of an enumeration.
 */
export function schemaBreaks(before, after, side, path) {
  const [oldForms, newForms] = [formsOf(before), formsOf(after)];
  const lost = oldForms.flatMap((form) => {
    const heirs = newForms.filter((other) => isWithin(form, other));
    if (heirs.length === 0) return `${path} can no longer be ${nameOf(form)}`;
    return heirs.map((heir) => [...formBreaks(form, heir, side, path)]).sort((a, b) => a.length - b.length)[0];
  });
  const strange = side === 'output' ? newForms.filter((form) => !oldForms.some((old) => isOfType(form, old))) : [];
  return [...new Set([...lost, ...strange.map(({ type }) => `${path} may now be ${type}`)])];
}
