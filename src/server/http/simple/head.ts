// Recognises the one form of request that BBS clients send all day. Nothing is refused here: Node reads all others.
import type { IncomingHttpHeaders } from 'node:http';

const MAX_HEAD_BYTES = 4096;
const MAX_BODY_BYTES = 256 * 1024;
const HEAD = /^POST [\w./]+ HTTP\/1\.1\r\n(?:[a-zA-Z\d-]+: [\x21-\x7e](?:[\x20-\x7e]*[\x21-\x7e])?\r\n)+$/;
const LENGTH = /^\d{1,7}$/;
/** Each changes how a message is framed, or what becomes of the connection. */
const NOT_SIMPLE = new Set(['transfer-encoding', 'expect', 'upgrade', 'proxy-connection']);

export interface SimpleHead {
  readonly url: string;
  readonly headers: IncomingHttpHeaders;
  /** Offsets from the start of the request. */
  readonly bodyStart: number;
  readonly bodyEnd: number;
}

/** The head that the bytes start with, if it is whole and is that of a small POST which keeps its connection. */
export function simpleHeadOf(bytes: Buffer): SimpleHead | undefined {
  const bodyStart = bytes.indexOf('\r\n\r\n', 0, 'latin1') + 4;
  if (bodyStart < 4 || bodyStart > MAX_HEAD_BYTES) return undefined;
  const head = bytes.toString('latin1', 0, bodyStart - 2);
  if (!HEAD.test(head)) return undefined;
  const headers: IncomingHttpHeaders = {};
  for (let at = head.indexOf('\n') + 1, end; at < head.length; at = end + 2) {
    const colon = head.indexOf(':', at);
    end = head.indexOf('\r', colon);
    const name = head.slice(at, colon).toLowerCase();
    if (headers[name] !== undefined || NOT_SIMPLE.has(name)) return undefined;
    headers[name] = head.slice(colon + 2, end);
  }
  const { host, connection = 'keep-alive', 'content-length': length = '' } = headers;
  if (!host || connection !== 'keep-alive' || !LENGTH.test(length) || Number(length) > MAX_BODY_BYTES) return undefined;
  const url = head.slice('POST '.length, head.indexOf(' HTTP'));
  return { url, headers, bodyStart, bodyEnd: bodyStart + Number(length) };
}
