import { causeOf } from '../platform/errors.js';
import { readTextFile } from '../platform/files.js';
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

/** `path` names the text in errors. Unless the text is given, it is read from there. */
export function readCredentials(path: string, text?: string): Target {
  let credentials: Partial<Credentials> | null;
  try {
    credentials = JSON.parse(text ?? readTextFile(path)) as Partial<Credentials> | null;
  } catch (cause) {
    // A parser's message quotes the text, which is secret here.
    const why = cause instanceof SyntaxError ? 'it is not JSON' : causeOf(cause);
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
