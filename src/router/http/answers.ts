// The answers that the router gives itself.
import { STATUS_CODES } from 'node:http';
import { readResponseHead, type RequestHead, type ResponseHead } from './head.js';

export interface Answer {
  readonly response: ResponseHead;
  readonly text: string;
  /** What went wrong, if anything did. */
  readonly why?: string;
}

export function plainAnswer(status: number, text: string, lines = ''): Answer {
  const response = readResponseHead(
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${lines}Content-Type: text/plain; charset=utf-8\r\n` +
      `X-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\nContent-Length: ${text.length}\r\n\r\n`,
  );
  return { response, text };
}

/** Says why no instance gives an answer. */
export function refusal(status: number, why: string): Answer {
  return { ...plainAnswer(status, `${status} ${STATUS_CODES[status]}: ${why}\n`), why };
}

/** A client that named no port came by port 80, whatever that is forwarded to, and so will find HTTPS on 443. */
export function redirectToHttps({ host, port, target }: RequestHead, tlsPort: number | undefined): Answer {
  const isUsual = port === undefined || port === '80' || tlsPort === undefined || tlsPort === 443;
  const location = `https://${host}${isUsual ? '' : `:${tlsPort}`}${target === '*' ? '/' : target}`;
  return plainAnswer(308, '308 Permanent Redirect: this route is served over HTTPS\n', `Location: ${location}\r\n`);
}
