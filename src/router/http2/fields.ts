// Between HTTP/2's headers and HTTP/1.1's field lines.
import type { IncomingHttpHeaders, OutgoingHttpHeaders, Settings } from 'node:http2';
import { HttpFault, MAX_HEAD_BYTES } from '../http/head.js';

/** What the router asks of clients and instances alike. */
export const SETTINGS: Settings = {
  enablePush: false,
  initialWindowSize: 256 * 1024,
  maxHeaderListSize: MAX_HEAD_BYTES,
};
export const SESSION_LIMITS = { maxHeaderListPairs: 1000, maxSessionMemory: 32 };
export const CONNECTION_WINDOW_BYTES = 4 << 20;

const NOT_IN_HTTP2 = new Set(['connection', 'keep-alive', 'proxy-connection', 'te', 'upgrade', 'http2-settings']);

/** Leaves out pseudo-headers, and the one that is named. */
export function linesOf(headers: IncomingHttpHeaders, except?: string): string {
  let lines = '';
  for (const name in headers) {
    if (name.startsWith(':') || name === except) continue;
    const value = headers[name]!;
    if (typeof value === 'string') lines += `${name}: ${oneLine(value)}\r\n`;
    else for (const each of value) lines += `${name}: ${oneLine(each)}\r\n`;
  }
  return lines;
}

/** nghttp2 lets no line break through. One that did come would start a header, or a request, of the sender's choosing. */
export function oneLine(value: string): string {
  if (value.includes('\n')) throw new HttpFault('a header holds a line break');
  return value;
}

/** Adds checked field lines to the headers. Node refuses a list for most names, so repeats are joined. */
export function withLines(headers: OutgoingHttpHeaders, lines: string): OutgoingHttpHeaders {
  for (let at = 0, end; at < lines.length; at = end + 2) {
    const colon = lines.indexOf(':', at);
    end = lines.indexOf('\r', colon);
    const [name, value] = [lines.slice(at, colon).toLowerCase(), withoutBlanks(lines, colon + 1, end)];
    if (NOT_IN_HTTP2.has(name)) continue;
    const before = Object.hasOwn(headers, name) ? (headers[name] as string | string[]) : undefined;
    if (before === undefined) headers[name] = value;
    else if (name === 'set-cookie') headers[name] = [before, value].flat();
    else if (before !== value) headers[name] = `${before as string}${name === 'cookie' ? ';' : ','} ${value}`;
  }
  return headers;
}

/** `trim` would also take the byte 0xA0, which can end a character of UTF-8. */
function withoutBlanks(text: string, from: number, to: number): string {
  while (from < to && text.charCodeAt(from) <= 0x20) from++;
  while (from < to && text.charCodeAt(to - 1) <= 0x20) to--;
  return text.slice(from, to);
}
