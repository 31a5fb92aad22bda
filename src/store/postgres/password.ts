import { readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { decodeText } from '../../platform/text.js';
import { type Host, isSocket, type Parameters } from './url.js';

/** HOST:PORT:DATABASE:USER:PASSWORD, in which a backslash makes the next character plain. */
const LINE = new RegExp(
  `^${Array(5)
    .fill(String.raw`((?:\\.|[^:\\])*)`)
    .join(':')}`,
);

const plain = (field: string): string => field.replace(/\\(.)/g, '$1');

/** The one that is given, or else the first that fits in the password file. */
export function passwordFor(parameters: Parameters, host: Host, database: string, user: string): string {
  const { password, passfile = join(homedir(), '.pgpass') } = parameters;
  if (password) return password;
  const mode = statSync(passfile, { throwIfNoEntry: false })?.mode;
  if (mode !== undefined && mode & 0o077) throw new Error(`others may read ${passfile}: chmod 600 it`);
  const wanted = [[host.name, ...(isSocket(host) ? ['localhost'] : [])], [String(host.port)], [database], [user]];
  for (const line of mode === undefined ? [] : decodeText(readFileSync(passfile)).split(/\r?\n/)) {
    const [, ...fields] = LINE.exec(line) ?? [];
    const fits = wanted.every((values, at) => fields[at] === '*' || values.includes(plain(fields[at] ?? '')));
    if (fits) return plain(fields[4]!);
  }
  throw new Error(`it asks for a password, and there is none in the URL, PGPASSWORD or ${passfile}`);
}
