import { ByteQueue } from '../byte-queue.js';
import { MAX_MESSAGE_BYTES, TOO_LARGE } from '../handshake.js';
import { GobReader } from './bytes.js';
import { plainWherePossible } from './go-value.js';
import { BASIC_IDS, GobError, MAX_GOB_DEPTH, SelfEncoded } from './types.js';

const MAX_TYPES = 1024;
/** One byte on the wire can stand for a whole object in memory, so the limit on bytes is not enough. */
const MAX_ITEMS = 4_000_000;
const MAX_DEFINITION_BYTES = 64 * 1024;

type Definition =
  | { kind: 'list'; element: number }
  | { kind: 'map'; key: number; element: number }
  | { kind: 'struct'; fields: [name: string, type: number][] }
  | { kind: 'self-encoding' };

/** Gob describes types in gob. These describe the descriptions, under ids that no stream can define. */
const [WIRE_TYPE, COMMON, ARRAY, SLICE, STRUCT, FIELDS, FIELD, MAP, ENCODER] = [-1, -2, -3, -4, -5, -6, -7, -8, -9];
const structOf = (fields: Record<string, number>): Definition => ({ kind: 'struct', fields: Object.entries(fields) });
const { int: INT, string: STRING } = BASIC_IDS;
const DESCRIPTIONS = new Map<number, Definition>([
  [
    WIRE_TYPE,
    structOf({ array: ARRAY, slice: SLICE, struct: STRUCT, map: MAP, gob: ENCODER, binary: ENCODER, text: ENCODER }),
  ],
  [COMMON, structOf({ name: STRING, id: INT })],
  [ARRAY, structOf({ common: COMMON, element: INT, length: INT })],
  [SLICE, structOf({ common: COMMON, element: INT })],
  [STRUCT, structOf({ common: COMMON, fields: FIELDS })],
  [FIELDS, { kind: 'list', element: FIELD }],
  [FIELD, structOf({ name: STRING, id: INT })],
  [MAP, structOf({ common: COMMON, key: INT, element: INT })],
  [ENCODER, structOf({ common: COMMON })],
]);

type Description = Partial<
  Record<
    'array' | 'slice' | 'struct' | 'map' | 'gob' | 'binary' | 'text',
    { key?: number; element?: number; fields?: { name?: string; id?: number }[] }
  >
>;

function toDefinition({ array, slice, struct, map, gob, binary, text }: Description): Definition {
  const id = (value: unknown): number => {
    if (typeof value !== 'number' || value <= 0) throw new GobError('a type definition names no valid type');
    return value;
  };
  const list = array ?? slice;
  if (list) return { kind: 'list', element: id(list.element) };
  if (map) return { kind: 'map', key: id(map.key), element: id(map.element) };
  if (struct) return { kind: 'struct', fields: (struct.fields ?? []).map((field) => [field.name ?? '', id(field.id)]) };
  if (gob ?? binary ?? text) return { kind: 'self-encoding' };
  throw new GobError('a type definition is empty');
}

type InterfaceReader = (type: string, value: unknown) => unknown;

/** The value goes on in a message that has not arrived yet. */
class Incomplete extends Error {}

/** One try at reading a value. The types that it meets count only if it succeeds. */
class Attempt {
  readonly newTypes = new Map<number, Definition>();
  private messagesRead = 0;
  private items = 0;
  private reader = new GobReader(Buffer.alloc(0));

  constructor(
    private readonly messages: readonly Buffer[],
    private readonly types: ReadonlyMap<number, Definition>,
    private readonly readInterface: InterfaceReader,
  ) {}

  read(): unknown {
    const value = this.topLevel(this.typeId(false), 0);
    if (this.reader.remaining > 0) throw new GobError('a message goes on after its value');
    return value;
  }

  private typeId(inInterface: boolean): number {
    for (;;) {
      if (this.reader.remaining === 0) {
        const message = this.messages[this.messagesRead++];
        if (!message) throw new Incomplete();
        this.reader = new GobReader(message);
      }
      const id = Number(this.reader.int());
      if (id >= 0) return id;
      this.define(-id);
      if (this.reader.remaining === 0) continue;
      if (!inInterface) throw new GobError('a message goes on after its type definition');
      // Inside another interface, the next piece follows in the same message, after its length.
      this.reader.count();
    }
  }

  private define(id: number): void {
    if (id <= BASIC_IDS.interface || this.types.has(id) || this.newTypes.has(id)) {
      throw new GobError(`type ${id} is defined twice`);
    }
    if (this.types.size + this.newTypes.size >= MAX_TYPES) throw new GobError(`more than ${MAX_TYPES} types`);
    const before = this.reader.remaining;
    const description = this.value(WIRE_TYPE, 0) as Description;
    if (before - this.reader.remaining > MAX_DEFINITION_BYTES) throw new GobError('a type definition is too large');
    this.newTypes.set(id, toDefinition(description));
  }

  private definition(id: number): Definition | undefined {
    return this.types.get(id) ?? this.newTypes.get(id) ?? DESCRIPTIONS.get(id);
  }

  private topLevel(id: number, depth: number): unknown {
    if (this.definition(id)?.kind !== 'struct' && this.reader.count() !== 0) {
      throw new GobError('a single value does not start with 0');
    }
    return this.value(id, depth);
  }

  private value(id: number, depth: number): unknown {
    if (depth > MAX_GOB_DEPTH) throw new GobError('a value is nested too deeply');
    if (++this.items > MAX_ITEMS) throw new GobError(`a value has more than ${MAX_ITEMS} parts`);
    switch (id) {
      case BASIC_IDS.bool:
        return this.reader.uint() !== 0;
      case BASIC_IDS.int:
        return this.reader.int();
      case BASIC_IDS.uint:
        return this.reader.uint();
      case BASIC_IDS.float:
        return this.reader.float();
      case BASIC_IDS.bytes:
        return this.reader.bytes();
      case BASIC_IDS.string:
        return this.reader.bytes().toString();
      case BASIC_IDS.complex:
        return [this.reader.float(), this.reader.float()];
      case BASIC_IDS.interface: {
        const name = this.reader.bytes().toString();
        if (name === '') return null;
        const concrete = this.typeId(true);
        // A byte count, which covers only the first piece when types are defined on the way.
        this.reader.count();
        return this.readInterface(name, this.topLevel(concrete, depth + 1));
      }
      default:
        return this.composite(id, depth + 1);
    }
  }

  private composite(id: number, depth: number): unknown {
    const type = this.definition(id);
    if (!type) throw new GobError(`type ${id} is not defined`);
    if (type.kind === 'self-encoding') return new SelfEncoded(this.reader.bytes());
    if (type.kind === 'list') {
      const items: unknown[] = [];
      for (let left = this.reader.count(); left > 0; left--) items.push(this.value(type.element, depth));
      return items;
    }
    const entries: [string, unknown][] = [];
    if (type.kind === 'map') {
      for (let left = this.reader.count(); left > 0; left--) {
        const key = this.value(type.key, depth);
        if (typeof key === 'object') throw new GobError("a map's key is not a scalar");
        entries.push([String(key), this.value(type.element, depth)]);
      }
    } else {
      for (let index = -1, step = this.reader.count(); step !== 0; step = this.reader.count()) {
        const field = type.fields[(index += step)];
        if (!field) throw new GobError(`type ${id} has no field ${index}`);
        entries.push([field[0], this.value(field[1], depth)]);
      }
    }
    return Object.fromEntries(entries);
  }
}

/** Decodes one gob stream. Structs and maps become objects, and integers past 2^53 become bigints. */
export class GobDecoder {
  private readonly input = new ByteQueue();
  private readonly types = new Map<number, Definition>();
  private messages: Buffer[] = [];
  private heldBytes = 0;

  constructor(private readonly readInterface: InterfaceReader = plainWherePossible) {}

  /** Returns the values that this chunk completes. After an error the stream is beyond repair. */
  push(chunk: Buffer): unknown[] {
    this.input.push(chunk);
    const values: unknown[] = [];
    while (this.takeMessage()) {
      const attempt = new Attempt(this.messages, this.types, this.readInterface);
      try {
        values.push(attempt.read());
      } catch (error) {
        if (error instanceof Incomplete) continue;
        throw error;
      }
      for (const [id, type] of attempt.newTypes) this.types.set(id, type);
      [this.messages, this.heldBytes] = [[], 0];
    }
    return values;
  }

  private takeMessage(): boolean {
    const [first] = this.input.peek(1);
    if (first === undefined) return false;
    const headerSize = first < 128 ? 1 : Math.min(257 - first, 9);
    if (this.input.length < headerSize) return false;
    const size = new GobReader(this.input.peek(headerSize)).count();
    if (this.heldBytes + size > MAX_MESSAGE_BYTES) throw new GobError(TOO_LARGE);
    if (this.input.length < headerSize + size) return false;
    this.messages.push(this.input.take(headerSize + size).subarray(headerSize));
    this.heldBytes += size;
    return true;
  }
}

/** Decodes a whole stream that holds one value. */
export function decodeGob(bytes: Uint8Array, readInterface?: InterfaceReader): unknown {
  const values = new GobDecoder(readInterface).push(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
  if (values.length !== 1) throw new GobError(`expected one value, found ${values.length}`);
  return values[0];
}
