import { fromBinary, type MessageInitShape } from '@bufbuild/protobuf';
import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { type AttributePath, type Diagnostic, pathText } from '../diagnostics.js';
import * as wire from '../generated/plugin_pb.js';
import { convert } from '../values/convert.js';
import { parseExactJson } from '../values/json.js';
import { decodeMsgpack, encodeMsgpack } from '../values/msgpack.js';
import {
  type AttributeSchema,
  type BlockSchema,
  type FunctionSchema,
  type NestedSchema,
  nestedType,
  NESTINGS,
  parseType,
  type Schema,
  typeAt,
  type ValueType,
} from '../values/schema.js';
import type { Values } from '../values/value.js';

const [ERROR, WARNING] = [1, 2];

export const encodeValues = (type: ValueType, values: Values | null): { msgpack: Uint8Array } => ({
  msgpack: encodeMsgpack(type, values),
});

export function decodeValues(type: ValueType, encoded: wire.Encoded | undefined): Values | null {
  if (encoded?.msgpack.length) return decodeMsgpack(type, encoded.msgpack) as Values | null;
  return encoded?.json.length ? (convert(type, parseExactJson(encoded.json), 'state') as Values | null) : null;
}

/** The wire tells a map's key from an attribute's name, and has no way into a set, so the path needs its type. */
export function toPath(root: ValueType, path: AttributePath): MessageInitShape<typeof wire.PathSchema> {
  const steps: MessageInitShape<typeof wire.PathStepSchema>[] = [];
  let type = root;
  for (const key of path) {
    if (type[0] === 'set') break;
    if (typeof key === 'number') steps.push({ step: { case: 'index', value: BigInt(Math.trunc(key)) } });
    else steps.push({ step: { case: type[0] === 'map' ? 'key' : 'name', value: key } });
    type = typeAt(type, key);
  }
  return { steps };
}

export function fromPath({ steps }: wire.Path): AttributePath {
  return steps.map(({ step }) => (step.case === 'index' ? Number(step.value) : (step.value ?? '')));
}

/** Terraform shows a path only as a line of the configuration, and a computed or unset attribute has none. */
const attributeLine = (path: AttributePath): string => `Attribute: ${pathText(path)}`;

export function toProblems(root: ValueType, diagnostics: Diagnostic[]): MessageInitShape<typeof wire.ProblemSchema>[] {
  return diagnostics.map(({ severity, summary, detail, path }) => ({
    severity: severity === 'error' ? ERROR : WARNING,
    summary,
    detail: [detail, path?.length && attributeLine(path)].filter(Boolean).join('\n\n'),
    path: path?.length ? toPath(root, path) : undefined,
  }));
}

export function fromProblems(problems: wire.Problem[]): Diagnostic[] {
  return problems.map(({ severity, summary, detail: text, path: steps }) => {
    const path = steps ? fromPath(steps) : [];
    const line = attributeLine(path);
    const detail = text.endsWith(line) ? text.slice(0, -line.length).trimEnd() : text;
    return {
      severity: severity === WARNING ? 'warning' : 'error',
      summary,
      ...(detail && { detail }),
      ...(path.length > 0 && { path }),
    };
  });
}

/** The fields that the two protocols number differently. Their wire types tell which protocol wrote them. */
function tailOf({ $unknown = [] }: wire.Attribute): {
  inner?: wire.InnerAttributes;
  writeOnly: boolean;
  deprecation: string;
} {
  const writer = new BinaryWriter();
  for (const { no, wireType, data } of $unknown) writer.tag(no, wireType).raw(data);
  const isIn5 = $unknown.some(({ no, wireType }) => no === (wireType === WireType.Varint ? 10 : 11));
  return fromBinary(isIn5 ? wire.AttributeTail5Schema : wire.AttributeTail6Schema, writer.finish());
}

function fromAttribute(attribute: wire.Attribute): [string, AttributeSchema] {
  const { name, typeJson, required, optional, computed, sensitive, description, deprecated } = attribute;
  const { inner, writeOnly, deprecation } = attribute.$unknown ? tailOf(attribute) : {};
  const flags = {
    required,
    optional,
    computed,
    sensitive,
    description,
    ...(writeOnly && { writeOnly }),
    ...(deprecated && { deprecated: deprecation ?? '' }),
  };
  if (!inner) return [name, { type: parseType(parseExactJson(typeJson)), ...flags }];
  const nested: NestedSchema = {
    attributes: Object.fromEntries(inner.attributes.map(fromAttribute)),
    blocks: {},
    nesting: NESTINGS[inner.nesting - 1] ?? 'single',
    minItems: 0,
    maxItems: 0,
  };
  return [name, { type: nestedType(nested), ...flags, nested }];
}

function fromBlock(block: wire.Block | undefined): BlockSchema {
  const blocks = block?.blocks.map((inner): [string, NestedSchema] => [
    inner.name,
    {
      ...fromBlock(inner.block),
      nesting: NESTINGS[inner.nesting - 1] ?? 'single',
      minItems: Number(inner.minItems),
      maxItems: Number(inner.maxItems),
    },
  ]);
  return {
    attributes: Object.fromEntries(block?.attributes.map(fromAttribute) ?? []),
    blocks: Object.fromEntries(blocks ?? []),
  };
}

export function fromSchema(schema: wire.VersionedBlock | undefined): Schema {
  return { version: Number(schema?.version ?? 0), ...fromBlock(schema?.block) };
}

export function fromSignature({ parameters, rest, returns, summary }: wire.Signature): FunctionSchema {
  const typeOf = (json: Uint8Array | undefined): ValueType =>
    json?.length ? parseType(parseExactJson(json)) : 'dynamic';
  const parameter = ({ name, typeJson }: wire.Parameter): FunctionSchema['parameters'][number] => ({
    name,
    type: typeOf(typeJson),
  });
  return {
    parameters: parameters.map(parameter),
    variadic: rest && parameter(rest),
    returns: typeOf(returns?.typeJson),
    summary,
  };
}
