import { existsSync } from 'node:fs';
import { causeOf } from '../platform/errors.js';
import { readTextFile } from '../platform/files.js';
import { decodeText } from '../platform/text.js';
import type { Target } from './target.js';

const FORMAT_VERSION = 1;

/** A credentials file, such as a server's `admin.json`. */
interface Credentials {
  version: number;
  servers: string[];
  token?: string;
  ca?: string;
  cert?: string;
  key?: string;
  serverName?: string;
}

export function formatCredentials({ urls, token, tls }: Target): string {
  const { servername: serverName, ...pems } = tls ?? {};
  const credentials: Credentials = { version: FORMAT_VERSION, servers: [...urls], token, serverName, ...pems };
  return `${JSON.stringify(credentials, null, 2)}\n`;
}

const LONGEST_LIKELY_PATH = 512;
const GIVEN_TEXT = 'the text that was given as credentials';

/** Damaged credentials must match too, or an error would print them as a path. Base64 of `{` starts with `ew` or `ey`. */
function isContent(value: string): boolean {
  return (/["\n]|^\W*e[wy][\w+/=\s]{40}/.test(value) || value.length > LONGEST_LIKELY_PATH) && !existsSync(value);
}

/**
 * Reads a file, or takes what a CI system keeps in place of its path: the file's content, as it is or in base64.
 * If `text` is given, `path` only names it in errors.
 */
export function readCredentials(path: string, text?: string): Target {
  // As from a variable that a CI system did not set.
  if (text === undefined && !(path as string | undefined)?.trim())
    throw new Error('no credentials were given: the path or text is empty');
  if (text === undefined && isContent(path)) {
    const content = path.includes('{') ? path.trim() : decodeText(Buffer.from(path, 'base64'));
    return readCredentials(GIVEN_TEXT, content);
  }
  let credentials: Partial<Credentials> | null;
  try {
    credentials = JSON.parse(text ?? readTextFile(path)) as Partial<Credentials> | null;
  } catch (cause) {
    // A parser's message quotes the text, which is secret here.
    const malformed = path === GIVEN_TEXT ? 'it is cut short or damaged' : 'it is not JSON';
    const why = cause instanceof SyntaxError ? malformed : causeOf(cause);
    throw new Error(`cannot read the credentials in ${path}: ${why}`, { cause });
  }
  const { version, servers, token, ca, cert, key, serverName } = credentials ?? {};
  if (typeof version === 'number' && version > FORMAT_VERSION)
    throw new Error(`${path} was written by a newer skep (format ${version}): upgrade skep`);
  const isWellFormed =
    typeof version === 'number' &&
    Array.isArray(servers) &&
    servers.every((url) => typeof url === 'string' && URL.canParse(url)) &&
    [token, ca, cert, key, serverName].every((part) => part === undefined || typeof part === 'string');
  if (!isWellFormed) throw new Error(`${path} is not a skep credentials file`);
  const tls = { ca, cert, key, ...(serverName && { servername: serverName }) };
  return { urls: servers, token, tls: ca || cert ? tls : undefined };
}
