import type { AttributeSchema, BlockSchema, FunctionSchema, NestedSchema, ValueType } from '../../plugin/index.js';

const FLAGS = ['required', 'optional', 'computed', 'sensitive'] as const;

function typeText(type: ValueType): string {
  if (typeof type === 'string') return type;
  if (type[0] === 'tuple') return `tuple([${type[1].map(typeText).join(', ')}])`;
  if (type[0] !== 'object') return `${type[0]}(${typeText(type[1])})`;
  const attributes = Object.entries(type[1]).map(([name, inner]) => `${name} = ${typeText(inner)}`);
  return `object({ ${attributes.join(', ')} })`;
}

function notesOf(attribute: AttributeSchema): string {
  const flags = FLAGS.filter((flag) => attribute[flag]);
  return [...flags, attribute.writeOnly && 'write-only', attribute.deprecated !== undefined && 'deprecated']
    .filter(Boolean)
    .join(', ');
}

function limitsText({ minItems, maxItems }: NestedSchema): string {
  return [minItems > 0 && `at least ${minItems}`, maxItems > 0 && `at most ${maxItems}`].filter(Boolean).join(', ');
}

/** A line for each attribute and block, in aligned columns. */
export function schemaLines(schema: BlockSchema | null, indent = '  '): string[] {
  if (!schema) return [`${indent}(not described by the plugin)`];
  const rows = [
    ...Object.entries(schema.attributes).map(([name, attribute]) => ({
      name,
      type: attribute.nested ? `${attribute.nested.nesting} object` : typeText(attribute.type),
      notes: notesOf(attribute),
      nested: attribute.nested,
    })),
    ...Object.entries(schema.blocks).map(([name, nested]) => ({
      name,
      type: `${nested.nesting} block`,
      notes: limitsText(nested),
      nested,
    })),
  ].sort((one, other) => (one.name < other.name ? -1 : 1));
  if (rows.length === 0) return [`${indent}(no attributes)`];

  const nameWidth = Math.max(...rows.map(({ name }) => name.length));
  // One long object type should not push every other row's flags to the right.
  const typeWidth = Math.max(0, ...rows.map(({ type }) => type.length).filter((length) => length <= 24));
  return rows.flatMap(({ name, type, notes, nested }) => [
    `${indent}${name.padEnd(nameWidth)}  ${type.padEnd(typeWidth)}  ${notes}`.trimEnd(),
    ...(nested ? schemaLines(nested, `${indent}  `) : []),
  ]);
}

export function functionLines(name: string, { parameters, variadic, returns, summary }: FunctionSchema): string[] {
  const taken = [
    ...parameters.map((parameter) => `${parameter.name} ${typeText(parameter.type)}`),
    ...(variadic ? [`${variadic.name} ...${typeText(variadic.type)}`] : []),
  ];
  return [`function ${name}(${taken.join(', ')}) ${typeText(returns)}`, ...(summary ? [`  ${summary}`] : [])];
}
