// The heads that the router writes.
import { STATUS_CODES } from 'node:http';
import type { RequestHead, ResponseHead } from './head.js';

export interface Origin {
  readonly address: string;
  readonly scheme: 'http' | 'https';
}

function framingLine(contentLength: number | undefined, chunked: boolean): string {
  if (chunked) return 'Transfer-Encoding: chunked\r\n';
  return contentLength === undefined ? '' : `Content-Length: ${contentLength}\r\n`;
}

const upgradeLines = (protocol: string): string => `Connection: Upgrade\r\nUpgrade: ${protocol}\r\n`;

function connectionLine(request: RequestHead | undefined, keepAlive: boolean): string {
  if (!keepAlive) return 'Connection: close\r\n';
  return request?.isHttp11 ? '' : 'Connection: keep-alive\r\n';
}

export function forwardedRequest(request: RequestHead, { address, scheme }: Origin, keepAlive: boolean): string {
  const { method, target, authority, port = scheme === 'https' ? '443' : '80', upgrade, fields } = request;
  const connection = upgrade ? upgradeLines(upgrade) : keepAlive ? '' : 'Connection: close\r\n';
  return (
    `${method} ${target} HTTP/1.1\r\nHost: ${authority}\r\n${fields.passed}` +
    `X-Forwarded-For: ${fields.forwardedFor}${address}\r\nX-Forwarded-Proto: ${scheme}\r\n` +
    `X-Forwarded-Host: ${authority}\r\nX-Forwarded-Port: ${port}\r\n` +
    `${framingLine(fields.contentLength, fields.chunked)}${connection}\r\n`
  );
}

export function forwardedResponse(
  request: RequestHead,
  { statusText, fields }: ResponseHead,
  chunked: boolean,
  keepAlive: boolean,
): string {
  const own = framingLine(fields.contentLength, chunked) + connectionLine(request, keepAlive);
  return `HTTP/1.1 ${statusText}\r\n${fields.passed}${own}\r\n`;
}

/** For a status below 200. */
export function interimResponse({ status, statusText, fields }: ResponseHead): string {
  return `HTTP/1.1 ${statusText}\r\n${fields.passed}${status === 101 ? upgradeLines(fields.upgrade ?? '') : ''}\r\n`;
}

/** The router's own answer, which says why no instance gives one. */
export function refusal(request: RequestHead | undefined, status: number, why: string, keepAlive: boolean): string {
  const body = `${status} ${STATUS_CODES[status]}: ${why}\n`;
  return (
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nContent-Type: text/plain; charset=utf-8\r\n` +
    `X-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\nContent-Length: ${body.length}\r\n` +
    `${connectionLine(request, keepAlive)}\r\n${request?.method === 'HEAD' ? '' : body}`
  );
}
