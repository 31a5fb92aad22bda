import type { ServerResponse } from 'node:http';

const STALL_LIMIT_MS = 60_000;

export function sendJson(response: ServerResponse, status: number, value: unknown): void {
  const body = JSON.stringify(value ?? {});
  response
    .writeHead(status, { 'Content-Type': 'application/json', 'Content-Length': Buffer.byteLength(body) })
    .end(body);
}

/** Resolves when more may be written, to false if the reader has gone or stalled and was cut off. */
export function write(
  response: ServerResponse,
  chunk: Uint8Array | string,
  encoding: BufferEncoding = 'utf8',
): Promise<boolean> {
  if (response.destroyed) return Promise.resolve(false);
  if (response.write(chunk, encoding)) return Promise.resolve(true);
  return new Promise((resolve) => {
    const stall = setTimeout(() => response.destroy(), STALL_LIMIT_MS);
    const wake = (): void => {
      clearTimeout(stall);
      response.off('drain', wake).off('close', wake);
      resolve(!response.destroyed);
    };
    response.on('drain', wake).on('close', wake);
  });
}
