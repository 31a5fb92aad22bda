import { AttributeError, type AttributePath, type Diagnostic, kindOf, messageOf } from '../diagnostics.js';
import type { Protocol } from '../handshake.js';
import { child, hasUnknown, isValues, UNKNOWN, type Value, type Values } from '../values/value.js';
import { defaultOf, elementOf, flagsOf, isBlock } from './field-schema.js';
import type { AnyField, Fields } from './fields.js';
import type { HandlerValues } from './handler-values.js';
import { withDefault } from './planning.js';

/** What the host that asks can do. */
export interface Host {
  protocol: Protocol;
  writeOnly: boolean;
}

export const deprecation = (advice: string, path?: AttributePath): Diagnostic => ({
  severity: 'warning',
  summary: `deprecated: ${advice}`,
  path,
});

/** An unknown value may yet turn out to be null. */
function presenceOf(field: AnyField | undefined, value: Value): 'set' | 'unset' | 'unknown' {
  const plain = field?.kind === 'dynamic' && isValues(value) ? child(value, 'value') : value;
  if (plain === UNKNOWN) return 'unknown';
  const isNoBlocks = field && isBlock(field) && Array.isArray(plain) && plain.length === 0;
  return plain === null || isNoBlocks ? 'unset' : 'set';
}

function relationProblems(fields: Fields, config: Values, name: string): string[] {
  const { conflictsWith, alsoRequires, exactlyOneOf, atLeastOneOf } = fields[name]?.options ?? {};
  const those = (presence: string, names: readonly string[] = []): string[] =>
    names.filter((other) => presenceOf(fields[other], child(config, other)) === presence);
  const problems: string[] = [];
  if (those('set', [name]).length > 0) {
    problems.push(
      ...those('set', conflictsWith).flatMap((other) => (other === name ? [] : `cannot be set together with ${other}`)),
    );
    problems.push(...those('unset', alsoRequires).map((other) => `needs ${other} to be set too`));
  }
  for (const [others, most, words] of [
    [exactlyOneOf, 1, 'exactly'],
    [atLeastOneOf, Infinity, 'at least'],
  ] as const) {
    const group = others ? [...new Set([name, ...others])] : [];
    if (others && (those('set', group).length > most || those('unset', group).length === group.length))
      problems.push(`set ${words} one of ${group.join(', ')}`);
  }
  return problems;
}

/** Protocol 5 carries a nested attribute as a plain value, which a plan has to leave as the configuration has it. */
function hostProblem(field: AnyField, isSet: boolean, inNested: boolean, host: Host): string | undefined {
  const isPlain = inNested && host.protocol === 5;
  if (isPlain && (isSet ? field.options.writeOnly : flagsOf(field).computed))
    return `${isSet ? 'a write-only part' : 'filling in a part'} of a nested attribute needs plugin protocol 6, and this is 5`;
  if (isSet && field.options.writeOnly && !host.writeOnly)
    return 'is write-only, which needs Terraform or OpenTofu 1.11 or later';
  return undefined;
}

function validatorProblem({ options }: AnyField, value: unknown): string | undefined {
  try {
    const problem: unknown = options.validate?.(value);
    if (!problem) return undefined;
    if (typeof problem === 'string') return problem;
    if (problem instanceof Error) return messageOf(problem);
    // Nothing waits for it, so its failure would end the process.
    if (problem instanceof Promise) problem.catch(() => {});
    return `the provider's validator must return a message or nothing, and returned ${kindOf(problem)}`;
  } catch (error) {
    if (error instanceof AttributeError) throw error;
    return messageOf(error);
  }
}

/** Applies the rules in a schema's options to a configuration that has the right types and no defaults yet. */
export function validateFields(schema: Fields, root: Values, values: HandlerValues, host?: Host): Diagnostic[] {
  const diagnostics: Diagnostic[] = [];
  const refuse = (path: AttributePath, summary: string | undefined): void => {
    if (summary) diagnostics.push({ severity: 'error', summary, path });
  };

  function checkParts(
    kind: AnyField['kind'],
    fields: Fields,
    config: Values,
    parent: AttributePath,
    from?: Host,
  ): void {
    for (const [name, field] of Object.entries(fields)) {
      const value = child(config, name);
      const path = [...parent, name];
      const presence = presenceOf(field, value);
      if (kind === 'object' && field.options.required && presence === 'unset') refuse(path, 'is required');
      if (from) refuse(path, hostProblem(field, presence !== 'unset', kind === 'nested', from));
      if (field.options.deprecated && presence === 'set') diagnostics.push(deprecation(field.options.deprecated, path));
      for (const problem of relationProblems(fields, config, name)) refuse(path, problem);
      // The host has no say in what a default or a write-only value holds.
      check(field, value ?? defaultOf(field), path, value === null || field.options.writeOnly ? undefined : from);
    }
  }

  function check(field: AnyField, value: Value, path: AttributePath, from?: Host): void {
    if (value === null || value === UNKNOWN) return;
    const before = diagnostics.length;
    const element = elementOf(field);
    if (element) {
      const items = Array.isArray(value) ? value.entries() : Object.entries(value);
      for (const [key, item] of items) check(element, item as Value, [...path, key], from);
    } else if ('fields' in field && isValues(value)) {
      checkParts(field.kind, field.fields, value, path, from);
    }
    const hasBadParts = diagnostics.slice(before).some(({ severity }) => severity === 'error');
    if (hasBadParts || hasUnknown(value) || (!field.options.validate && field.kind !== 'bigint')) return;
    const given = values.giveValue(field, withDefault(field, value), undefined, path);
    if (given !== undefined) refuse(path, validatorProblem(field, given));
  }

  checkParts('block', schema, root, [], host);
  return diagnostics;
}
