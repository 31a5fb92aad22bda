import type { Http2Stream } from 'node:http2';

export function writeBody(stream: Http2Stream, text: string, isLast: boolean): void {
  if (stream.writableEnded || stream.destroyed) return;
  // Never an empty string: Node then frees the strings that were queued before it, and sends what takes their place.
  if (text !== '') stream.write(text, 'latin1');
  if (isLast) stream.end();
}
