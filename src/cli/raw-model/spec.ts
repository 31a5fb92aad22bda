import { buffer } from 'node:stream/consumers';
import { decodeYaml } from '../../manifest/text.js';
import { layoutOf } from '../../model/codec/layout.js';
import { readMessage } from '../../model/json/read.js';
import type { Message, MessageName } from '../../model/messages.js';
import { messageOf } from '../../platform/errors.js';
import { readNamedFile } from './connect.js';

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
    const text = decodeYaml(bytes, { fatal: true });
    return readMessage(layoutOf(type), text, warn) as Message<Name>;
  } catch (cause) {
    throw new Error(`${path ?? 'the spec'}: ${messageOf(cause)}`, { cause });
  }
}
