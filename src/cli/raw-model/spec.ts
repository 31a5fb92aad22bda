import { buffer } from 'node:stream/consumers';
import { layoutOf } from '../../model/codec/layout.js';
import { readMessage } from '../../model/json/read.js';
import type { Message, MessageName } from '../../model/messages.js';
import { messageOf } from '../../platform/errors.js';
import { readNamedFile } from './connect.js';

/** Windows shells redirect into UTF-16. The first character of JSON is ASCII, so its zero byte shows the order. */
function textOf(bytes: Buffer): string {
  const encoding =
    bytes[0] === 0xfe || bytes[0] === 0 ? 'utf-16be' : bytes[0] === 0xff || bytes[1] === 0 ? 'utf-16le' : 'utf-8';
  return new TextDecoder(encoding, { fatal: true }).decode(bytes);
}

/** Reads JSON that is given in place, as `@FILE`, or as `-` for standard input. */
export async function readSpec<Name extends MessageName>(type: Name, spec: string): Promise<Message<Name>> {
  const path = spec.startsWith('@') ? spec.slice(1) : undefined;
  if (path === undefined && spec !== '-' && !spec.trimStart().startsWith('{')) {
    throw new Error('the spec is not a JSON object. To read a file, put @ before its name');
  }
  const bytes =
    path !== undefined ? readNamedFile(path) : spec === '-' ? await buffer(process.stdin) : Buffer.from(spec);
  // Diego skips these silently, which hides a misspelling.
  const warn = (key: string): void =>
    void process.stderr.write(`skep: ignoring the unknown key ${JSON.stringify(key)}\n`);
  try {
    return readMessage(layoutOf(type), textOf(bytes), warn) as Message<Name>;
  } catch (cause) {
    throw new Error(`${path ?? 'the spec'}: ${messageOf(cause)}`, { cause });
  }
}
