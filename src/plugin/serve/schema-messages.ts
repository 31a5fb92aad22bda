import { create, fromBinary, type MessageInitShape, toBinary } from '@bufbuild/protobuf';
import * as wire from '../generated/plugin_pb.js';
import type { AnyFunction } from '../sdk/definitions.js';
import {
  elementOf,
  flagsOf,
  holdsSensitive,
  isBlock,
  isNesting,
  limitsOf,
  nestingOf,
  typeOf,
} from '../sdk/field-schema.js';
import type { AnyField, Documented, Fields } from '../sdk/fields.js';
import type { IdentitySession } from '../sdk/identity-session.js';
import { NESTINGS } from '../values/schema.js';
import { mapValues } from '../values/value.js';

export interface Dialect {
  protocol: 5 | 6;
  /** The host reads object types with optional parts, which Terraform 0.12 and 0.13 take for a fault. */
  optionalParts: boolean;
}

const json = (type: unknown): Buffer => Buffer.from(JSON.stringify(type));

const documentation = ({ description, markdown }: Documented): { description?: string; descriptionFormat: number } => ({
  description,
  descriptionFormat: markdown ? 1 : 0,
});

/** A field's type, in which each object lists the parts that a configuration may leave out. */
function withOptionalParts(field: AnyField): unknown {
  const element = elementOf(field);
  if (element) return [typeOf(field)[0], withOptionalParts(element)];
  if (!('fields' in field)) return typeOf(field);
  const optional = Object.entries(field.fields).flatMap(([name, { options }]) => (options.required ? [] : name));
  return ['object', mapValues(field.fields, withOptionalParts), ...(optional.length > 0 ? [optional] : [])];
}

function toAttribute(name: string, field: AnyField, dialect: Dialect, inComputed = false): wire.Attribute {
  const { writeOnly, deprecated: deprecation } = field.options;
  const flags = { ...flagsOf(field), ...(inComputed && { required: false, optional: false, computed: true }) };
  const isConfigurable = flags.required || flags.optional;
  const head = { name, ...flags, ...documentation(field.options), deprecated: Boolean(deprecation) };
  const inner =
    dialect.protocol === 6 && isNesting(field)
      ? {
          attributes: Object.entries(field.fields).map((part) => toAttribute(...part, dialect, !isConfigurable)),
          nesting: NESTINGS.indexOf(nestingOf(field)) + 1,
        }
      : undefined;
  const type = isConfigurable && dialect.optionalParts ? withOptionalParts(field) : typeOf(field);
  const attribute = create(
    wire.AttributeSchema,
    inner ? head : { ...head, typeJson: json(type), sensitive: holdsSensitive(field) },
  );
  const tail = dialect.protocol === 6 ? wire.AttributeTail6Schema : wire.AttributeTail5Schema;
  return fromBinary(
    wire.AttributeSchema,
    Buffer.concat([
      toBinary(wire.AttributeSchema, attribute),
      toBinary(tail, create(tail, { writeOnly, deprecation, ...(inner && { inner }) })),
    ]),
  );
}

function toBlock(fields: Fields, about: Documented, dialect: Dialect): MessageInitShape<typeof wire.BlockSchema> {
  const entries = Object.entries(fields);
  return {
    attributes: entries.flatMap(([name, field]) => (isBlock(field) ? [] : toAttribute(name, field, dialect))),
    blocks: entries.flatMap(([name, field]) => {
      if (!isBlock(field)) return [];
      const { minItems, maxItems } = limitsOf(field);
      return {
        name,
        block: toBlock(field.fields, field.options, dialect),
        nesting: NESTINGS.indexOf(nestingOf(field)) + 1,
        minItems: BigInt(minItems),
        maxItems: BigInt(maxItems),
      };
    }),
    ...documentation(about),
    deprecated: Boolean(about.deprecated),
    deprecation: about.deprecated,
  };
}

export function toSchema(
  fields: Fields,
  definition: Documented & { version?: number },
  dialect: Dialect,
): MessageInitShape<typeof wire.VersionedBlockSchema> {
  return { version: BigInt(definition.version ?? 0), block: toBlock(fields, definition, dialect) };
}

export function toIdentitySchema({
  version,
  definition,
}: IdentitySession): MessageInitShape<typeof wire.VersionedIdentitySchema> {
  const attributes = Object.entries(definition.schema).map(([name, field]) => {
    const { required, description } = field.options;
    return { name, typeJson: json(typeOf(field)), required, optional: !required, description };
  });
  return { version: BigInt(version), attributes };
}

export function toSignature(definition: AnyFunction): MessageInitShape<typeof wire.SignatureSchema> {
  const toParameters = (fields: Fields, mayBeNull: boolean): MessageInitShape<typeof wire.ParameterSchema>[] =>
    Object.entries(fields).map(([name, field]) => ({
      name,
      typeJson: json(withOptionalParts(field)),
      nullable: mayBeNull && !field.options.required,
      ...documentation(field.options),
    }));
  return {
    parameters: toParameters(definition.parameters, true),
    rest: toParameters(definition.variadic ?? {}, false)[0],
    returns: { typeJson: json(typeOf(definition.returns)) },
    summary: definition.summary,
    ...documentation(definition),
    deprecation: definition.deprecated,
  };
}
