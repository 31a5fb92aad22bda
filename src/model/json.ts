import { type Fields, layoutOf } from './codec/layout.js';
import { eraOf, type EraOptions } from './era.js';
import { readMessage } from './json/read.js';
import { writeMessage } from './json/write.js';
import { create, type Message, type MessageInit, type MessageName } from './messages.js';

/** The text that Diego's Go programs of the era would write. It does not validate. */
export function toJSON<Name extends MessageName>(type: Name, message: MessageInit<Name>, options?: EraOptions): string {
  return writeMessage(layoutOf(type), create(type, message) as Fields, eraOf(options));
}

/** Reads the JSON of either era. It does not validate, and throws a `BbsError` of type `InvalidJSON`. */
export function fromJSON<Name extends MessageName>(type: Name, text: string): Message<Name> {
  return readMessage(layoutOf(type), text) as Message<Name>;
}
