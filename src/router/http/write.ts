// The heads that the router writes in HTTP/1.
import { forwardingLines, type Origin } from './forwarding.js';
import type { RequestHead, ResponseHead } from './head.js';

function framingLine(contentLength: number | undefined, chunked: boolean): string {
  if (chunked) return 'Transfer-Encoding: chunked\r\n';
  return contentLength === undefined ? '' : `Content-Length: ${contentLength}\r\n`;
}

const upgradeLines = (protocol: string): string => `Connection: Upgrade\r\nUpgrade: ${protocol}\r\n`;

function connectionLine(request: RequestHead | undefined, keepAlive: boolean): string {
  if (!keepAlive) return 'Connection: close\r\n';
  return request?.isHttp11 ? '' : 'Connection: keep-alive\r\n';
}

export function forwardedRequest(request: RequestHead, origin: Origin, keepAlive: boolean): string {
  const { method, target, authority, upgrade, fields } = request;
  const connection = upgrade ? upgradeLines(upgrade) : keepAlive ? '' : 'Connection: close\r\n';
  return (
    `${method} ${target} HTTP/1.1\r\nHost: ${authority}\r\n${fields.passed}${forwardingLines(request, origin)}` +
    `${framingLine(fields.contentLength, fields.chunked)}${connection}\r\n`
  );
}

export function forwardedResponse(
  request: RequestHead | undefined,
  { status, statusText, fields }: ResponseHead,
  chunked: boolean,
  keepAlive: boolean,
): string {
  // With any other status, it offers what only the instance's own connection could do.
  const upgrade = status === 426 && fields.upgrade ? upgradeLines(fields.upgrade) : '';
  const own = framingLine(fields.contentLength, chunked) + connectionLine(request, keepAlive) + upgrade;
  return `HTTP/1.1 ${statusText}\r\n${fields.passed}${own}\r\n`;
}

/** For a status below 200. */
export function interimResponse({ status, statusText, fields }: ResponseHead): string {
  return `HTTP/1.1 ${statusText}\r\n${fields.passed}${status === 101 ? upgradeLines(fields.upgrade ?? '') : ''}\r\n`;
}
