// The `definition` of an LRP or a task: BBS JSON, compared by what it means.
import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { layoutOf } from '../model/codec/layout.js';
import { fromJSON, toJSON } from '../model/json.js';
import { readMessage } from '../model/json/read.js';
import { create, encode, type Message } from '../model/messages.js';
import { messageOf } from '../platform/errors.js';
import type { Unknown } from '../plugin/index.js';

/** How one kind of definition is read. Its messages have none of the fields that are attributes of their own. */
export class Definitions<Name extends 'DesiredLRP' | 'TaskDefinition'> {
  constructor(
    private readonly type: Name,
    private readonly attributes: readonly string[],
  ) {}

  parse(text: string): Message<Name> {
    return fromJSON(this.type, text);
  }

  faultIn(text: string): string | undefined {
    // Diego skips these silently, which hides a misspelling.
    const unknown: string[] = [];
    try {
      readMessage(layoutOf(this.type), text, (key) => void unknown.push(key));
    } catch (error) {
      return `is not the JSON of a ${this.type}: ${messageOf(error)}`;
    }
    const misplaced = this.attributes.find((name) => Object.hasOwn((JSON.parse(text) ?? {}) as object, name));
    if (misplaced) return `cannot hold "${misplaced}", which is an attribute of its own`;
    return unknown.length > 0 ? `has the unknown key ${JSON.stringify(unknown[0])}` : undefined;
  }

  /** Without the keys that hold only their default. */
  format(message: Message<Name>): string {
    const fieldsOf = (of: Message<Name>): Record<string, unknown> =>
      JSON.parse(toJSON(this.type, of as never)) as Record<string, unknown>;
    const defaults = fieldsOf(create(this.type));
    const kept = Object.entries(fieldsOf(message)).filter(
      ([key, value]) => !isDeepStrictEqual(value, defaults[key]) && !isDeepStrictEqual(value, []),
    );
    return JSON.stringify(Object.fromEntries(kept));
  }

  /**
   * A server may store a definition in another form than it was sent in. So drift is a change of what the server
   * holds, not a difference between that and the configuration.
   */
  fingerprint(message: Message<Name>): string {
    return createHash('sha256')
      .update(encode(this.type, message as never))
      .digest('hex');
  }

  same(prior: string, planned: string | Unknown, complete = (message: Message<Name>) => message): boolean {
    const print = (text: string): string => this.fingerprint(complete(this.parse(text)));
    return typeof planned === 'string' && print(prior) === print(planned);
  }
}
