// The pulling side of the OCI distribution protocol.
import { createHash } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { isLoopbackHost } from '../../../../platform/addresses.js';
import { causeOf } from '../../../../platform/errors.js';
import { parseUrl, request } from '../../../transfer/http.js';
import type { Credentials } from './reference.js';

const SILENCE_MS = 10_000;
const MAX_REDIRECTS = 10;
const MAX_DOCUMENT_BYTES = 8 * 2 ** 20;
const MANIFEST_TYPES = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
].join(', ');

/** The registry gave no answer about the image, so what it said earlier may still hold. */
export class Unavailable extends Error {}
export class NotFound extends Error {}

export function digestOf(bytes: Buffer, algorithm = 'sha256'): string {
  return `${algorithm}:${createHash(algorithm).update(bytes).digest('hex')}`;
}

export function checkDigest(actual: string, expected: string): void {
  if (actual !== expected) throw new Error(`the registry sent content with the digest ${actual} for ${expected}`);
}

export class Repository {
  #origin: URL;
  #authorization: string | undefined;

  constructor(
    private readonly host: string,
    private readonly name: string,
    private readonly credentials: Credentials | undefined,
    private readonly signal: AbortSignal,
  ) {
    this.#origin = parseUrl(`https://${host}`);
    if (isLoopbackHost(this.#origin.hostname)) this.#origin = parseUrl(`http://${host}`);
  }

  /** Unlike fetching it, asking this does not count against a registry's limit on pulls. */
  async manifestDigest(version: string): Promise<string | undefined> {
    return (await this.#get(`manifests/${version}`, 'HEAD')).resume().headers['docker-content-digest']?.toString();
  }

  /** What is named by a digest is checked against it. */
  async document(kind: 'manifests' | 'blobs', version: string): Promise<Buffer> {
    const bytes = await this.#readAll(await this.#get(`${kind}/${version}`));
    if (version.includes(':')) checkDigest(digestOf(bytes, version.split(':')[0]), version);
    return bytes;
  }

  async *blob(digest: string): AsyncGenerator<Buffer> {
    yield* this.#chunksOf(await this.#get(`blobs/${digest}`));
  }

  async #get(path: string, method = 'GET'): Promise<IncomingMessage> {
    const ask = (): Promise<IncomingMessage> =>
      this.#send(new URL(`/v2/${this.name}/${path}`, this.#origin), method, this.#authorization);
    let response = await ask();
    // How a server on loopback says that it speaks TLS.
    if (response.statusCode === 400 && this.#origin.protocol === 'http:') {
      response.destroy();
      this.#origin = parseUrl(`https://${this.host}`);
      response = await ask();
    }
    if (response.statusCode === 401) {
      response.destroy();
      this.#authorization = await this.#answer(response.headers['www-authenticate'] ?? '');
      response = await ask();
    }
    return this.#unlessRefused(
      response,
      path.startsWith('blobs/') ? `the blob ${path.slice('blobs/'.length)}` : 'that image',
    );
  }

  #unlessRefused(response: IncomingMessage, what: string): IncomingMessage {
    const status = response.statusCode!;
    if (status === 200) return response;
    response.destroy();
    if (status === 404) throw new NotFound(`the registry ${this.host} does not have ${what}`);
    if (status === 401 || status === 403) throw this.#denial();
    const Fault = status === 429 || status >= 500 ? Unavailable : Error;
    throw new Fault(`the registry ${this.host} answered with status ${status}`);
  }

  #denial(): Error {
    const why = this.credentials ? 'refused the credentials' : 'wants credentials, or does not have that image';
    return new Error(`the registry ${this.host} ${why}`);
  }

  async #answer(challenge: string): Promise<string> {
    const { credentials } = this;
    const basic =
      credentials && `Basic ${Buffer.from(`${credentials.username}:${credentials.password}`).toString('base64')}`;
    if (!/^bearer\s/i.test(challenge)) {
      if (!basic) throw this.#denial();
      return basic;
    }
    const field = (name: string): string | undefined =>
      new RegExp(`\\b${name}=(?:"([^"]*)"|([^,\\s]*))`, 'i').exec(challenge)?.slice(1).join('');
    const url = parseUrl(field('realm') ?? '');
    if (field('service')) url.searchParams.set('service', field('service')!);
    url.searchParams.set('scope', `repository:${this.name}:pull`);
    const body = await this.#readAll(this.#unlessRefused(await this.#send(url, 'GET', basic), 'a token service'));
    const token = /"(?:access_)?token"\s*:\s*("[^"]+")/.exec(body.toString())?.[1];
    if (!token) throw new Error(`the token service of the registry ${this.host} gave no token`);
    return `Bearer ${JSON.parse(token) as string}`;
  }

  /** Follows redirects, and shows credentials only to the origin that it began with. */
  async #send(first: URL, method: string, authorization: string | undefined): Promise<IncomingMessage> {
    for (let url = first, redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      if (url.protocol === 'http:' && !(isLoopbackHost(url.hostname) && isLoopbackHost(this.#origin.hostname))) {
        throw new Error(`the registry ${this.host} points to ${url.origin}, but plain HTTP is for loopback only`);
      }
      const headers = {
        accept: `${MANIFEST_TYPES}, */*;q=0.1`,
        'user-agent': 'skep',
        ...(authorization && url.origin === first.origin && { authorization }),
      };
      const options = { method, headers, signal: this.signal, timeout: SILENCE_MS };
      const response = await request(url, options).catch((cause: unknown) => {
        throw new Unavailable(`cannot reach the registry at ${url.host}: ${causeOf(cause)}`, { cause });
      });
      const { location } = response.headers;
      if (Math.floor(response.statusCode! / 100) !== 3 || location === undefined) return response;
      response.destroy();
      url = parseUrl(location, url);
    }
    throw new Error(`the registry ${this.host} redirected more than ${MAX_REDIRECTS} times`);
  }

  async *#chunksOf(response: IncomingMessage): AsyncGenerator<Buffer> {
    try {
      yield* response as AsyncIterable<Buffer>;
    } catch (cause) {
      throw new Unavailable(`the registry ${this.host} stopped sending: ${causeOf(cause)}`, { cause });
    }
  }

  async #readAll(response: IncomingMessage): Promise<Buffer> {
    const chunks: Buffer[] = [];
    let bytes = 0;
    for await (const chunk of this.#chunksOf(response)) {
      if ((bytes += chunk.length) > MAX_DOCUMENT_BYTES)
        throw new Error(`the registry ${this.host} sent a document of over 8 MiB`);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  }
}
