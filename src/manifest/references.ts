import type { Document } from './document.js';
import { isMapping, type Mapping, mappingIn, type Value } from './mapping.js';
import { FatalFault, type Path, quote, type Report } from './faults.js';
import { checkLateReference } from './late-references.js';
import { placeholderFor } from './late-values.js';
import { MAX_MANIFEST_BYTES } from './limits.js';
import { byteLength, TOO_LARGE } from './text.js';

/** An escaped opening, or an opening with as much as follows of its name and its close. */
const REFERENCE = /\$\$\{\{|\$\{\{([^{}]*)(\}\})?/g;

function chooseVars(declared: Value | undefined, given: Record<string, string>, report: Report): Map<string, Value> {
  const vars = new Map(Object.entries(mappingIn(declared)));
  for (const [name, value] of vars) {
    if (Object.hasOwn(given, name)) continue;
    if (value === null) report(['vars', name], `has no default, so give it with --var ${name}=VALUE`);
    else if (typeof value === 'string' && /(?<!\$)\$\{\{/.test(value)) {
      report(['vars', name], 'a default cannot hold a ${{ }} reference');
    } else if (typeof value === 'string')
      vars.set(
        name,
        value.replaceAll('$${{', () => '${{'),
      );
  }
  for (const [name, value] of Object.entries(given)) {
    if (vars.has(name)) vars.set(name, value);
    else report(['vars', name], 'is given with --var, but not declared under "vars"');
  }
  return vars;
}

/**
 * Replaces each `${{ vars.NAME }}` in the values of a manifest, and each other reference with its placeholder. What a
 * var holds is never searched for references.
 * `unresolved` is told of each value that is left incomplete, whose further faults would mislead.
 */
export function resolveReferences(
  root: Mapping,
  given: Record<string, string>,
  { report, unresolved, lineOf }: { report: Report; unresolved: (path: Path) => void; lineOf: Document['lineOf'] },
): Mapping {
  const vars = chooseVars(root.vars, given, report);
  let bytes = 0;

  function spend(text: string, path: Path): string {
    if (text.includes('\0')) report(path, 'cannot hold a NUL character');
    bytes += byteLength(text);
    if (bytes > MAX_MANIFEST_BYTES) throw new FatalFault(lineOf(path), `${TOO_LARGE}, with its vars filled in`);
    return text;
  }

  function lookUp(reference: string, closed: boolean, path: Path): string {
    const name = reference.startsWith('vars.') ? reference.slice('vars.'.length) : undefined;
    const value = name === undefined ? undefined : vars.get(name);
    if (closed && typeof value === 'string') return spend(value, path);
    if (!closed) report(path, '"${{" has no closing "}}"; write "$${{" to keep it as text');
    else if (name === undefined) {
      const fault = checkLateReference(reference, path, root);
      if (!fault) return placeholderFor(spend(reference, path));
      report(path, fault);
    } else if (value === undefined) report(path, `the var ${quote(name)} is not declared under "vars"`);
    unresolved(path);
    return '';
  }

  function resolve(value: Value, path: Path): Value {
    if (value === null) return value;
    if (Array.isArray(value)) return value.map((item, index) => resolve(item, [...path, index]));
    if (isMapping(value)) {
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, resolve(item, [...path, key])]));
    }
    spend(value.replace(REFERENCE, ''), path);
    return value.replace(REFERENCE, (_, reference?: string, close?: string) =>
      reference === undefined ? '${{' : lookUp(reference.trim(), close !== undefined, path),
    );
  }

  const { vars: declared = null, ...rest } = root;
  return { ...(resolve(rest, []) as Mapping), vars: declared };
}
