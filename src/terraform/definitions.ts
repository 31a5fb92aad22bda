// The `definition` of an LRP or a task: BBS JSON, compared by what it means.
import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { fromJSON, toJSON } from '../model/json.js';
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
    try {
      this.parse(text);
    } catch (error) {
      return `is not the JSON of a ${this.type}: ${messageOf(error)}`;
    }
    const misplaced = this.attributes.find((name) => Object.hasOwn((JSON.parse(text) ?? {}) as object, name));
    return misplaced && `cannot hold "${misplaced}", which is an attribute of its own`;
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
