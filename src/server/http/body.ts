import type { IncomingMessage } from 'node:http';
import { HttpError } from './http-error.js';
import type { SimpleRequest } from './simple/connection.js';

const MAX_BODY_BYTES = 16 * 1024 * 1024;

const tooLarge = (): HttpError =>
  new HttpError(413, 'InvalidRequest', 'the request body is larger than the limit of 16 MiB');

/** Past the limit it rejects at once, and the rest is read and dropped, so that the caller gets to see the refusal. */
export function readBody(request: IncomingMessage | SimpleRequest): Promise<Buffer> {
  if ('wholeBody' in request) return Promise.resolve(request.wholeBody);
  return new Promise((resolve, reject) => {
    if (Number(request.headers['content-length']) > MAX_BODY_BYTES) return reject(tooLarge());
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      if ((size += chunk.length) <= MAX_BODY_BYTES) return void chunks.push(chunk);
      chunks.length = 0;
      reject(tooLarge());
    });
    request.on('end', () => resolve(chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks)));
    request.on('error', () => reject(new HttpError(400, 'InvalidRequest', 'the request was cut short')));
  });
}
