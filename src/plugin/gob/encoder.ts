import { MAX_MESSAGE_BYTES, TOO_LARGE } from '../handshake.js';
import { GobWriter } from './bytes.js';
import { GoValue, naturalType, REGISTERED_TYPES } from './go-value.js';
import { BASIC_IDS, FIRST_USER_ID, GobError, type GobType, MAX_GOB_DEPTH, SelfEncoded } from './types.js';

/** Which field of a type definition describes each kind. */
const DEFINITION_FIELDS = { slice: 1, struct: 2, map: 3, 'self-encoding': 4 } as const;

function fits(type: GobType, value: unknown): boolean {
  switch (type.kind) {
    case 'bool':
      return typeof value === 'boolean';
    case 'int':
    case 'uint':
      return typeof value === 'bigint' || Number.isInteger(value);
    case 'float':
      return typeof value === 'number';
    case 'string':
      return typeof value === 'string';
    case 'bytes':
      return value instanceof Uint8Array;
    case 'slice':
      return Array.isArray(value);
    case 'map':
    case 'struct':
      return typeof value === 'object' && value !== null && !Array.isArray(value);
    case 'self-encoding':
      return value instanceof SelfEncoded;
    case 'interface':
      return true;
  }
}

function isLeftOut(type: GobType, value: unknown): boolean {
  if (value == null) return true;
  if (type.kind === 'interface') return false;
  return value === false || value === 0 || value === '' || (Array.isArray(value) && value.length === 0);
}

/** Encodes one gob stream. Every type that a value needs is defined ahead of it, once. */
export class GobEncoder {
  private ids = new Map<GobType, number>();
  private output = new GobWriter();

  constructor(private readonly registered: ReadonlyMap<string, GobType> = REGISTERED_TYPES) {}

  /** Encodes all the values, or throws and leaves the stream as it was. */
  encode(...values: [type: GobType, value: unknown][]): Buffer {
    const before = new Map(this.ids);
    try {
      for (const [type, value] of values) {
        const message = this.topLevel(new GobWriter().int(this.idOf(type)), type, value, 0).finish();
        if (message.length > MAX_MESSAGE_BYTES) throw new GobError(TOO_LARGE);
        this.output.bytes(message);
      }
      return this.output.finish();
    } catch (error) {
      this.ids = before;
      throw error;
    } finally {
      this.output = new GobWriter();
    }
  }

  private idOf(type: GobType): number {
    if (type.kind !== 'slice' && type.kind !== 'map' && type.kind !== 'struct' && type.kind !== 'self-encoding') {
      return BASIC_IDS[type.kind];
    }
    const known = this.ids.get(type);
    if (known !== undefined) return known;
    const id = FIRST_USER_ID + this.ids.size;
    this.ids.set(type, id);

    const definition = new GobWriter().int(-id).uint(DEFINITION_FIELDS[type.kind] + 1);
    // The part common to all kinds: no name, and the id.
    definition.uint(1).uint(2).int(id).uint(0);
    if (type.kind === 'map') definition.uint(1).int(BASIC_IDS.string);
    if (type.kind === 'map' || type.kind === 'slice') definition.uint(1).int(this.idOf(type.element));
    const fields = type.kind === 'struct' ? Object.entries(type.fields) : [];
    if (fields.length > 0) definition.uint(1).uint(fields.length);
    for (const [name, field] of fields) definition.uint(1).string(name).uint(1).int(this.idOf(field)).uint(0);
    this.output.bytes(definition.uint(0).uint(0).finish());
    return id;
  }

  private topLevel(writer: GobWriter, type: GobType, value: unknown, depth: number): GobWriter {
    if (type.kind !== 'struct') writer.uint(0);
    return this.value(writer, type, value, depth);
  }

  private value(writer: GobWriter, type: GobType, value: unknown, depth: number, field = 'a value'): GobWriter {
    if (depth > MAX_GOB_DEPTH) throw new GobError('a value is nested too deeply');
    if (!fits(type, value))
      throw new GobError(`${field} holds ${value === null ? 'null' : typeof value}, not Go's ${type.kind}`);
    switch (type.kind) {
      case 'bool':
        return writer.uint(value ? 1 : 0);
      case 'int':
      case 'uint':
      case 'float':
        return writer[type.kind](value as number);
      case 'string':
        return writer.string(value as string);
      case 'bytes':
        return writer.bytes(value as Uint8Array);
      case 'self-encoding':
        return writer.bytes((value as SelfEncoded).bytes);
      case 'interface':
        return this.interface(writer, value, depth + 1);
      case 'slice':
        writer.uint((value as unknown[]).length);
        for (const item of value as unknown[]) this.value(writer, type.element, item, depth + 1, field);
        return writer;
      case 'map': {
        const entries = Object.entries(value as object);
        writer.uint(entries.length);
        for (const [key, item] of entries) this.value(writer.string(key), type.element, item, depth + 1, field);
        return writer;
      }
      case 'struct': {
        let previous = -1;
        Object.entries(type.fields).forEach(([name, fieldType], index) => {
          const item = (value as Record<string, unknown>)[name];
          if (isLeftOut(fieldType, item)) return;
          this.value(writer.uint(index - previous), fieldType, item, depth + 1, name);
          previous = index;
        });
        return writer.uint(0);
      }
    }
  }

  private interface(writer: GobWriter, held: unknown, depth: number): GobWriter {
    if (held == null) return writer.uint(0);
    const { type: name, value } = held instanceof GoValue ? held : new GoValue(naturalType(held), held);
    const type = this.registered.get(name);
    if (!type) throw new GobError(`the Go type ${name} cannot be sent in an interface`);
    writer.string(name).int(this.idOf(type));
    return writer.bytes(this.topLevel(new GobWriter(), type, value, depth).finish());
  }
}
