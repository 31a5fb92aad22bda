// Reads the heads of HTTP/1 messages, given as strings of one character a byte. Whatever two parsers might read
// differently is refused, and the fields that frame a message are written afresh, so no request can hide in another.

export const MAX_HEAD_BYTES = 64 * 1024;

const FIELD_LINES = /^(?:[!#$%&'*+.^`|~\w-]+:[\t\x20-\x7e\x80-\xff]*\r\n)*$/;
const REQUEST_LINE = /^([!#$%&'*+.^`|~\w-]+) ([\x21-\x7e\x80-\xff]+) HTTP\/(\d\.\d)$/;
const STATUS_LINE = /^HTTP\/1\.[01] [1-9]\d\d(?: [\t\x20-\x7e\x80-\xff]*)?$/;
const ABSOLUTE_TARGET = /^https?:\/\/([^/?#]*)\/?(.*)$/is;
const AUTHORITY = /^([\w.-]{1,254}|\[[\da-f:.]{2,45}\])(?::(\d{0,5}))?$/i;
const CONTENT_LENGTH = /^[ \t]*\d{1,15}[ \t]*$/;
const FORWARDING_LOOKALIKE = /^x[-_](?:forwarded[-_](?:for|host|port|proto)|real[-_]ip)$/;
const CHUNKED = /^[ \t]*chunked[ \t]*$/i;

/** A message that cannot be passed on. The status is what a client gets for it. */
export class HttpFault extends Error {
  constructor(
    message: string,
    readonly status = 400,
  ) {
    super(message);
  }
}

export interface Fields {
  /** The lines that go on to the next hop as they are. */
  passed: string;
  contentLength: number | undefined;
  chunked: boolean;
  /** The options in `Connection`, in lower case. */
  connection: readonly string[];
  upgrade: string | undefined;
  host: string | undefined;
  forwardedFor: string;
  /** What a balancer, or a client that poses as one, says of the request as it first came. */
  stated: Stated | undefined;
  /** `Keep-Alive` says that an idle connection lasts under a second. */
  keepsBriefly: boolean;
}

export interface Stated {
  proto?: string;
  host?: string;
  port?: string;
  /** `Forwarded` and `X-Real-IP`. */
  lines: string;
}

export interface RequestHead {
  readonly method: string;
  /** The path with its query, or the `*` of OPTIONS. */
  readonly target: string;
  readonly path: string;
  /** As the client wrote it, port and all. */
  readonly authority: string;
  /** In lower case. */
  readonly host: string;
  readonly port: string | undefined;
  readonly isHttp11: boolean;
  readonly keepAlive: boolean;
  /** The protocol that it asks to switch to. */
  readonly upgrade: string | undefined;
  readonly fields: Fields;
}

export interface ResponseHead {
  readonly status: number;
  /** The status and its reason. */
  readonly statusText: string;
  readonly keepAlive: boolean;
  readonly fields: Fields;
}

const NO_OPTIONS: readonly string[] = [];
const USUAL_OPTIONS = ['keep-alive', 'close', 'upgrade'];

export function areFieldLines(lines: string): boolean {
  return FIELD_LINES.test(lines);
}

/** The length of the head that the text starts with, or 0 if more is needed. The first `seen` bytes held no end. */
export function headLength(text: string, seen: number): number {
  const from = Math.max(0, seen - 3);
  const end = text.indexOf('\r\n\r\n', from);
  if ((end < 0 ? text.length : end) > MAX_HEAD_BYTES) throw new HttpFault('the headers exceed 64 KiB', 431);
  if (end >= 0) return end + 4;
  if (text.charCodeAt(0) === 0x16) throw new HttpFault('this port speaks plain HTTP, not TLS');
  if (text.includes('\n\n', from)) throw new HttpFault('lines must end in CR LF');
  return 0;
}

function readFields(lines: string, isRequest: boolean): Fields {
  if (!areFieldLines(lines)) throw new HttpFault('a header line is malformed');
  const fields: Fields = {
    passed: '',
    contentLength: undefined,
    chunked: false,
    connection: NO_OPTIONS,
    upgrade: undefined,
    host: undefined,
    forwardedFor: '',
    stated: undefined,
    keepsBriefly: false,
  };
  let passedTo = 0;
  for (let at = 0, end; at < lines.length; at = end + 2) {
    const colon = lines.indexOf(':', at);
    end = lines.indexOf('\r', colon);
    const [name, value] = [lines.slice(at, colon).toLowerCase(), lines.slice(colon + 1, end)];
    if (!takeHopField(fields, name, value) && !(isRequest && takeRequestField(fields, name, value))) continue;
    fields.passed += lines.slice(passedTo, at);
    passedTo = end + 2;
  }
  fields.passed += lines.slice(passedTo);
  if (fields.chunked && fields.contentLength !== undefined) {
    throw new HttpFault('Content-Length and Transfer-Encoding exclude each other');
  }
  if (fields.connection.some((option) => !USUAL_OPTIONS.includes(option))) dropNominated(fields);
  return fields;
}

/** Whether the field concerns only this connection. */
function takeHopField(fields: Fields, name: string, value: string): boolean {
  switch (name) {
    case 'content-length':
      if (!CONTENT_LENGTH.test(value) || (fields.contentLength ?? Number(value)) !== Number(value)) {
        throw new HttpFault('Content-Length must be one whole number');
      }
      fields.contentLength = Number(value);
      return true;
    case 'transfer-encoding':
      if (fields.chunked || !CHUNKED.test(value)) throw new HttpFault('the only Transfer-Encoding is chunked', 501);
      return (fields.chunked = true);
    case 'connection': {
      if (fields.connection.length > 64) throw new HttpFault('Connection has too many options');
      const options = value.toLowerCase().split(',');
      fields.connection = fields.connection.concat(options.map((option) => option.trim()));
      return true;
    }
    case 'upgrade':
      fields.upgrade = value.trim();
      return true;
    case 'keep-alive':
      fields.keepsBriefly = /timeout=0/i.test(value);
      return true;
    default:
      return name === 'proxy-connection' || name === 'te';
  }
}

/** Whether the field is one that only the router, or a balancer that it trusts, may state. */
function takeRequestField(fields: Fields, name: string, value: string): boolean {
  switch (name) {
    case 'host':
      if (fields.host !== undefined) throw new HttpFault('there is more than one Host header');
      fields.host = value.trim();
      return true;
    case 'x-forwarded-for':
      if (value.trim() !== '') fields.forwardedFor += `${value.trim()}, `;
      return true;
    case 'x-forwarded-host':
    case 'x-forwarded-port':
    case 'x-forwarded-proto':
      // A balancer that appends to the list leaves the client's own words before its own.
      (fields.stated ??= { lines: '' })[name.slice(12) as 'host' | 'port' | 'proto'] = value
        .slice(value.lastIndexOf(',') + 1)
        .trim();
      return true;
    case 'x-real-ip':
    case 'forwarded':
      (fields.stated ??= { lines: '' }).lines += `${name}:${value}\r\n`;
      return true;
    default:
      // CGI and its heirs read an underscore as a dash.
      return name.includes('_') && FORWARDING_LOOKALIKE.test(name);
  }
}

function dropNominated(fields: Fields): void {
  const nominated = new Set(fields.connection);
  const lines = fields.passed.split(/(?<=\n)/);
  fields.passed = lines.filter((line) => !nominated.has(line.slice(0, line.indexOf(':')).toLowerCase())).join('');
}

function keepsAlive(isHttp11: boolean, { connection }: Fields): boolean {
  return !connection.includes('close') && (isHttp11 || connection.includes('keep-alive'));
}

export function readRequestHead(head: string): RequestHead {
  const lineEnd = head.indexOf('\r\n');
  const line = REQUEST_LINE.exec(head.slice(0, lineEnd));
  if (!line) throw new HttpFault('the request line is malformed');
  const [method, version] = [line[1]!, line[3]!];
  const isHttp11 = version === '1.1';
  if (!isHttp11 && version !== '1.0') throw new HttpFault('the router speaks HTTP/1.1 and HTTP/1.0', 505);
  const fields = readFields(head.slice(lineEnd + 2, -2), true);
  if (fields.chunked && !isHttp11) throw new HttpFault('HTTP/1.0 has no chunked bodies');
  if (method === 'CONNECT') throw new HttpFault('the router is not a forward proxy', 501);

  let [target, authority] = [line[2]!, fields.host];
  const asksOfServer = target === '*' && method === 'OPTIONS';
  if (!target.startsWith('/') && !asksOfServer) {
    const absolute = ABSOLUTE_TARGET.exec(target);
    if (!absolute) throw new HttpFault('the request target must be a path');
    [target, authority] = [`/${absolute[2]}`, absolute[1]!];
  }
  if (authority === undefined) throw new HttpFault('the request has no Host header, which is what chooses a route');
  const named = AUTHORITY.exec(authority);
  if (!named) throw new HttpFault('the Host header is not a host name');
  const host = named[1]!.toLowerCase();
  const query = target.indexOf('?');
  // After a switch to HTTP/2, a client could ask that instance for paths that are not routed to it.
  const upgrades = isHttp11 && fields.connection.includes('upgrade') && !/h2c/i.test(fields.upgrade ?? '');
  return {
    method,
    target,
    path: asksOfServer ? '/' : query < 0 ? target : target.slice(0, query),
    authority,
    host: host.endsWith('.') ? host.slice(0, -1) : host,
    port: named[2] || undefined,
    isHttp11,
    keepAlive: keepsAlive(isHttp11, fields),
    upgrade: upgrades ? fields.upgrade : undefined,
    fields,
  };
}

export function readResponseHead(head: string): ResponseHead {
  const lineEnd = head.indexOf('\r\n');
  const line = head.slice(0, lineEnd);
  if (!STATUS_LINE.test(line)) throw new HttpFault('the status line is malformed');
  const fields = readFields(head.slice(lineEnd + 2, -2), false);
  return {
    status: Number(line.slice(9, 12)),
    statusText: line.length > 12 ? line.slice(9) : `${line.slice(9)} `,
    keepAlive: keepsAlive(line[7] === '1', fields),
    fields,
  };
}
