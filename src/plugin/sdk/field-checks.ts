import { messageOf } from '../diagnostics.js';
import { isRecord, own } from '../values/value.js';
import { defaultOf, elementOf, isBlock, isNesting, nestingOf } from './field-schema.js';
import type { AnyField, BlockOptions, FieldOptions, Fields, Relations } from './fields.js';
import { checkOptions, DOCUMENTED, type KnownOptions } from './known-options.js';

const RELATIONS: KnownOptions<Relations> = {
  conflictsWith: 'array',
  alsoRequires: 'array',
  exactlyOneOf: 'array',
  atLeastOneOf: 'array',
};
const BLOCK: KnownOptions<Omit<BlockOptions, 'maxItems'>> = {
  ...DOCUMENTED,
  ...RELATIONS,
  required: 'boolean',
  replace: 'boolean',
  validate: 'function',
};
const ATTRIBUTE: KnownOptions<FieldOptions> = {
  ...BLOCK,
  optional: 'boolean',
  computed: 'boolean',
  stable: 'boolean',
  sensitive: 'boolean',
  writeOnly: 'boolean',
  default: 'any',
};

/** Where a field stands, which decides what it may be. */
export interface Place {
  /** Names that Terraform has a use for. */
  reserved?: readonly string[];
  /** What holds it, if that holds no blocks: a nested attribute, or a plain value, whose parts have no schema. */
  within?: 'nested' | 'value';
  inCollection?: boolean;
  mayBeWriteOnly?: boolean;
  inWriteOnly?: boolean;
}

function flagProblem({ options }: AnyField): string | undefined {
  const { required, optional, computed, stable, default: fallback } = options;
  if (required && (optional || computed || fallback !== undefined))
    return 'a required field cannot be optional, be computed or have a default';
  if (computed && fallback !== undefined) return 'a computed field cannot have a default';
  return stable && !computed ? 'only a computed field can be stable' : undefined;
}

function placeProblem(field: AnyField, place: Place): string | undefined {
  const { writeOnly, computed, replace, default: fallback } = field.options;
  if (isBlock(field) && place.within) return 'a block can only be in a schema or in another block';
  if (isNesting(field) && place.within === 'value')
    return 'a nested attribute can only be in a schema, a block or another nested attribute: use field.object here';
  if (field.kind === 'dynamic' && place.inCollection)
    return 'the elements of a list, set or map have one type, so nothing in them can be dynamic: make the whole dynamic';
  if (writeOnly && !place.mayBeWriteOnly)
    return "only a resource's attribute can be write-only, and not inside a set, a plain value or what is computed";
  if ((writeOnly || place.inWriteOnly) && (computed || replace))
    return 'no state holds a write-only value, so it cannot be computed or replace the object';
  if (writeOnly && fallback !== undefined) return 'a write-only field cannot have a default';
  try {
    defaultOf(field);
    return undefined;
  } catch (error) {
    return `its default ${messageOf(error)}`;
  }
}

export function checkField(owner: string, field: AnyField, place: Place, siblings: Fields = {}): void {
  if (!isRecord(field) || typeof field.kind !== 'string' || !('options' in field))
    throw new Error(`${owner}: make it with one of the functions of \`field\``);
  const element = elementOf(field);
  checkOptions(owner, field.options, !isBlock(field) ? ATTRIBUTE : element ? { ...BLOCK, maxItems: 'count' } : BLOCK);
  for (const relation of Object.keys(RELATIONS) as (keyof Relations)[]) {
    const unknown = field.options[relation]?.find((name) => !own(siblings, name));
    if (unknown !== undefined)
      throw new Error(`${owner}: ${relation} names ${JSON.stringify(unknown)}, which is not a field beside it`);
  }

  const { writeOnly, computed } = field.options;
  const inner: Place = {
    within: isBlock(field) ? undefined : isNesting(field) ? 'nested' : 'value',
    inCollection: place.inCollection || element !== undefined,
    mayBeWriteOnly: place.mayBeWriteOnly && isNesting(field) && nestingOf(field) !== 'set' && !computed,
    inWriteOnly: place.inWriteOnly || writeOnly,
  };
  if ('element' in field) checkField(`${owner}[*]`, field.element, inner);
  if ('fields' in field) checkFields(owner, field.fields, inner);
  const problem = placeProblem(field, place) ?? (place.within === 'value' ? undefined : flagProblem(field));
  if (problem) throw new Error(`${owner}: ${problem}`);
}

/** Refuses a schema that Terraform would refuse later and less clearly, or that would not do what it says. */
export function checkFields(owner: string, fields: Fields, place: Place): void {
  if (!isRecord(fields)) throw new Error(`${owner}: a schema is an object of fields`);
  for (const [name, field] of Object.entries(fields)) {
    if (place.reserved?.includes(name)) throw new Error(`${owner}.${name}: this name is reserved`);
    if (place.within !== 'value') checkName(`${owner}.${name}`, name);
    checkField(`${owner}.${name}`, field, place, fields);
  }
}

export function checkName(owner: string, name: string): void {
  if (!/^[a-z][a-z0-9_]*$/.test(name))
    throw new Error(`${owner}: a name is lower-case letters, digits and underscores`);
}
