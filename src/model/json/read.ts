// Reads JSON as Go does: unknown keys are skipped, keys match in any case, and null leaves a field unset.
import { emptyMessage, setEntry, unsetValue } from '../codec/create.js';
import { type Field, type Fields, Kind, type Layout, Shape, zeroOf } from '../codec/layout.js';
import { describeKind, fits } from '../codec/values.js';
import { BbsError } from '../errors.js';
import { given } from '../go/nil.js';
import { toUtf8 } from '../go/text.js';
import { MAX_NESTING, TOO_DEEP } from '../limits.js';
import { Cursor } from './cursor.js';
import { holdsRawRoutes } from './routes.js';

/** A key's field, and the inlined message that holds it, if any. */
interface Member {
  field: Field;
  within?: Field;
}

/** Diego's own JSON wraps `routable` in an object under this key, which is how Go holds an optional field. */
const ROUTABLE_WRAPPER = 'optionalroutable';
const INTEGER = /^-?\d{1,20}$/;

const membersByLayout = new Map<Layout, Map<string, Member>>();

function membersOf(layout: Layout): Map<string, Member> {
  let members = membersByLayout.get(layout);
  if (members) return members;
  membersByLayout.set(layout, (members = new Map<string, Member>()));
  for (const field of layout.fields) {
    const { key, key2016, inline } = field.json;
    if (inline) for (const [name, inner] of membersOf(field.message!)) members.set(name, { ...inner, within: field });
    else members.set(key.toLowerCase(), { field }).set((key2016 || key).toLowerCase(), { field });
  }
  return members;
}

class JsonReader extends Cursor {
  readonly #path: string[] = [];
  #depth = 0;

  constructor(
    text: string,
    private readonly unknownKey?: (path: string) => void,
  ) {
    super(text);
  }

  message(layout: Layout, nested: boolean, message = emptyMessage(layout)): Fields {
    if (this.#takesNull()) return message;
    if (layout.nests && ++this.#depth > MAX_NESTING) throw new BbsError('InvalidJSON', TOO_DEEP);
    if (holdsRawRoutes(layout, nested)) this.#map(message.routes as Fields, () => toUtf8(this.raw()));
    else this.#object((key) => this.#member(layout, message, key));
    if (layout.nests) this.#depth--;
    return message;
  }

  #member(layout: Layout, message: Fields, key: string): void {
    const members = membersOf(layout);
    const member = members.get(key.toLowerCase());
    if (member) {
      const { field, within } = member;
      this.#field(field, within ? ((message[within.name] ??= emptyMessage(within.message!)) as Fields) : message);
    } else if (key.toLowerCase() === ROUTABLE_WRAPPER && members.has('routable')) {
      this.message(layout, true, message);
    } else {
      this.unknownKey?.(this.#path.join('.'));
      this.raw();
    }
  }

  #field(field: Field, message: Fields): void {
    const { name, shape } = field;
    if (this.#takesNull()) {
      if (name in message && shape !== Shape.Plain && shape !== Shape.Always) message[name] = unsetValue(field);
    } else if (shape === Shape.List) {
      message[name] = this.#list(field);
    } else if (shape === Shape.Map) {
      this.#map(message[name] as Fields, () => this.#value(field));
    } else if (field.message) {
      message[name] = this.message(field.message, true, message[name] as Fields | undefined);
    } else {
      message[name] = this.#value(field);
    }
  }

  #list(field: Field): unknown[] {
    if (this.peek() !== '[') throw this.#expected('a list');
    const items: unknown[] = [];
    this.items(() => {
      this.#path.push(String(items.length));
      // A missing action is a fault that `validate` names.
      items.push(field.message?.nests && this.#takesNull() ? null : this.#value(field));
      this.#path.pop();
    });
    return given(items);
  }

  #map(map: Fields, read: () => unknown): void {
    this.#object((key) => setEntry(map, key, read()));
    given(map);
  }

  #object(read: (key: string) => void): void {
    if (this.peek() !== '{') throw this.#expected('an object');
    this.members((key) => {
      this.#path.push(key);
      read(key);
      this.#path.pop();
    });
  }

  #value(field: Field): unknown {
    if (field.message) return this.message(field.message, true);
    if (this.#takesNull()) return zeroOf(field.kind);
    if (field.kind === Kind.Bytes) return this.#base64();
    const value = field.enum ? this.#enumValue(field) : this.#scalar(field.kind);
    if (!fits(field.kind, value)) throw this.#expected(describeKind(field.kind));
    return value;
  }

  #scalar(kind: Kind): unknown {
    if (this.peek() === '"') return this.string();
    const text = this.raw();
    if (text === 'true' || text === 'false') return text === 'true';
    if (!INTEGER.test(text)) return undefined;
    return kind === Kind.Int64 || kind === Kind.Uint64 ? BigInt(text) : Number(BigInt(text));
  }

  #enumValue(field: Field): number {
    const { values } = field.enum!;
    const text = this.peek() === '"' ? this.string() : this.raw();
    const number = values.find(({ name }) => name === text)?.number ?? (INTEGER.test(text) ? Number(text) : undefined);
    if (number === undefined) throw this.#expected(`one of ${values.map(({ name }) => name).join(', ')}`);
    return number;
  }

  #base64(): Uint8Array {
    const text = this.peek() === '"' ? this.string() : '?';
    try {
      return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
    } catch {
      throw this.#expected('a string in base64');
    }
  }

  #takesNull(): boolean {
    return this.peek() === 'n' && this.raw() === 'null';
  }

  #expected(what: string): BbsError {
    return new BbsError('InvalidJSON', `${this.#path.join('.') || 'the JSON'} must be ${what}`);
  }
}

/** `unknownKey` hears the path of each key that is skipped. */
export function readMessage(layout: Layout, text: string, unknownKey?: (path: string) => void): Fields {
  if (typeof text !== 'string') throw new TypeError('fromJSON takes a string');
  const json = text.replace(/^\uFEFF/, '');
  try {
    JSON.parse(json);
  } catch (cause) {
    throw new BbsError('InvalidJSON', `not valid JSON: ${(cause as Error).message.replace(/\s+/g, ' ')}`, { cause });
  }
  return new JsonReader(json, unknownKey).message(layout, false);
}
