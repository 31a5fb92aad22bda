// Whether references whose values only the apply will tell can fit the places where they stand.
import { keyOf, type Path } from '../../manifest/faults.js';
import { filledIn, placeholderFor, referencesIn } from '../../manifest/late-values.js';
import { blockType, type Schema, type ValueType } from '../../plugin/values/schema.js';
import { ManifestError, type Problem, type Subject } from './faults.js';
import type { Scope } from './scope.js';
import { describeType, type Fit, fitOf, typeUnder } from './types.js';

/** What can stand around a reference in a number, or in true or false. */
const LITERALS: Record<string, RegExp> = { number: /^[\d.eE+-]*$/, bool: /^$/ };

function* textsIn(value: unknown, type: ValueType, path: Path): Generator<[text: string, ValueType, Path]> {
  if (typeof value === 'string') return yield [value, type, path];
  if (typeof value !== 'object' || value === null) return;
  for (const [key, item] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    yield* textsIn(item, typeUnder(type, key), [...path, key]);
  }
}

/** Throws for each that cannot fit, and returns a warning for each that may not. */
export function checkReferences(scope: Scope, schema: Schema | null, subject: Subject): string[] {
  if (!schema) return [];
  const problems: Problem[] = [];
  const warnings: string[] = [];
  for (const [text, wanted, path] of textsIn(subject.with, blockType(schema), [])) {
    const reference = referencesIn(text).find((one) => scope.pendingTypeOf(one));
    if (reference === undefined) continue;
    const isWhole = text === placeholderFor(reference);
    const given = isWhole ? scope.pendingTypeOf(reference)! : 'string';
    const isSpoilt = typeof wanted === 'string' && LITERALS[wanted]?.test(filledIn(text, () => '')) === false;
    const fit: Fit = isSpoilt ? 'no' : fitOf(given, wanted);
    const cause = `must be ${describeType(wanted)}, but ${isWhole ? reference : `the text around ${reference}`} is ${describeType(given)}`;
    if (fit === 'no') problems.push({ path: [...subject.path, 'with', ...path], cause });
    if (fit === 'maybe') warnings.push(`${keyOf(path)} ${cause}; only the apply will tell whether its value fits`);
  }
  if (problems.length > 0) throw new ManifestError(problems);
  return warnings;
}
