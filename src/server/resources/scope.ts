import type { Mapping, Value as Written } from '../../manifest/mapping.js';
import { type Path, quote } from '../../manifest/faults.js';
import { filledIn, placeholderFor, referencesIn } from '../../manifest/late-values.js';
import { nearest } from '../../manifest/names.js';
import { parseReference } from '../../manifest/declarations.js';
import { isWriteOnly } from '../../plugin/values/attributes.js';
import { blockType, holdsSensitive, type Schema, type ValueType } from '../../plugin/values/schema.js';
import { child, hasUnknown, mapValues, own, UNKNOWN, type Value, type Values } from '../../plugin/values/value.js';
import { ManifestError } from './faults.js';
import { describeType, typeWithin } from './types.js';

/** Masking anything shorter would garble a text, and hide little. */
const SHORTEST_MASKED = 4;

/** A resource as it is, or as it is planned to be. */
export interface Known {
  readonly type: string;
  readonly schema: Schema | null;
  readonly values: Values | typeof UNKNOWN;
}

export function textOf(value: Value): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function textsIn(value: Value): string[] {
  if (typeof value === 'string') return value.split(/\r?\n/);
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

/** Gives the references of one manifest their values, and remembers which of those must not be shown. */
export class Scope {
  readonly #known = new Map<string, Known>();
  /** Whether each text that was handed out is sensitive. */
  readonly #handedOut = new Map<string, boolean>();

  /** `others` has each reference that is not to a resource: its value, or why it has none. */
  constructor(private readonly others: ReadonlyMap<string, { value: string } | { fault: string }>) {}

  set(name: string, known: Known): void {
    this.#known.set(name, known);
  }

  has(name: string): boolean {
    return this.#known.has(name);
  }

  valueOf(reference: string, path: Path): Value {
    const refuse = (cause: string): never => {
      throw new ManifestError([{ path, cause }]);
    };
    const parts = parseReference(reference);
    if (!parts) {
      const other = this.others.get(reference)!;
      return 'value' in other ? this.#handOut(other.value, true) : refuse(other.fault);
    }
    const { type, schema, values } = this.#known.get(parts.name)!;
    const [first = '', ...rest] = parts.attribute;
    const names = schema
      ? Object.keys({ ...schema.attributes, ...schema.blocks })
      : values !== UNKNOWN && Object.keys(values);
    if (names && !names.includes(first)) {
      const similar = nearest(first, names);
      const hint = similar?.close ? `did you mean "${similar.name}"?` : `it has ${names.sort().join(', ')}`;
      refuse(`a ${type} has no attribute ${quote(first)}; ${hint}`);
    }
    if (schema && isWriteOnly(schema, parts.attribute)) refuse(`${reference} is write-only, so its value is not kept`);
    if (schema) {
      const { type: reached, steps } = typeWithin(blockType(schema), parts.attribute);
      const [whole, part] = [parts.attribute.slice(0, steps).join('.'), parts.attribute[steps]];
      if (part !== undefined)
        refuse(`${reference} has no value: ${whole} is ${describeType(reached)}, with no ${quote(part)}`);
    }
    let value: Value = values === UNKNOWN ? UNKNOWN : child(values, first);
    if (value !== UNKNOWN && own(schema?.attributes, first)?.type === 'dynamic') value = child(value, 'value');
    for (const step of rest) {
      if (value !== UNKNOWN) value = Array.isArray(value) ? (value[Number(step)] ?? null) : child(value, step);
    }
    if (value === null) refuse(`${reference} has no value`);
    return this.#handOut(value as Value, !!schema && holdsSensitive(schema, first));
  }

  /** The type of a reference whose value only the apply will tell, if its provider has described it. */
  pendingTypeOf(reference: string): ValueType | undefined {
    const parts = parseReference(reference);
    const schema = parts && this.#known.get(parts.name)!.schema;
    return schema && hasUnknown(this.valueOf(reference, []))
      ? typeWithin(blockType(schema), parts.attribute).type
      : undefined;
  }

  /** A reference that is a whole value keeps its type, so that it can be a list. */
  fill(settings: Mapping, at: Path): Record<string, unknown> {
    const fill = (written: Written, path: Path): unknown => {
      if (Array.isArray(written)) return written.map((item, index) => fill(item, [...path, index]));
      if (typeof written !== 'string') return written && mapValues(written, (item, key) => fill(item, [...path, key]));
      const values = new Map<string, Value>(
        referencesIn(written).map((reference) => [reference, this.valueOf(reference, path)]),
      );
      const whole = [...values].find(([reference]) => written === placeholderFor(reference));
      if (whole) return whole[1];
      return hasUnknown([...values.values()])
        ? UNKNOWN
        : filledIn(written, (reference) => textOf(values.get(reference)!));
    };
    return fill(settings, at) as Record<string, unknown>;
  }

  hide(settings: object): void {
    this.#handOut(settings as Values, true);
  }

  /** A plugin's words, without the values that it was given: `all` of them, or only the sensitive ones. */
  mask(text: string, which: 'all' | 'sensitive'): string {
    return [...this.#handedOut]
      .filter(([, isSensitive]) => isSensitive || which === 'all')
      .sort(([one], [other]) => other.length - one.length)
      .reduce((masked, [hidden]) => masked.replaceAll(hidden, '(sensitive)'), text);
  }

  #handOut(value: Value, isSensitive: boolean): Value {
    for (const text of textsIn(value).filter(({ length }) => length >= SHORTEST_MASKED)) {
      this.#handedOut.set(text, isSensitive || !!this.#handedOut.get(text));
    }
    return value;
  }
}
