// The client's side of the OCI distribution protocol.
import { createHash } from 'node:crypto';
import type { Readable } from 'node:stream';
import { isLoopbackHost } from '../../../../platform/addresses.js';
import { parseUrl } from '../../../transfer/http.js';
import { authorizationOf, tokenIn, tokenRequestFor } from './challenges.js';
import { type Login, loginFor } from './docker-config.js';
import { Busy, type Pacing } from './pacing.js';
import type { Reference } from './reference.js';
import {
  type Call,
  chunksOf,
  discard,
  messageIn,
  readAll,
  type RegistryClient,
  type Request,
  type Response,
  Unavailable,
} from './registry-client.js';

const ACCEPTED = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
  '*/*;q=0.1',
].join(', ');

export class NotFound extends Error {}

/** What all of a cell's repositories share. */
export interface Registries {
  client: RegistryClient;
  pacing: Pacing;
  dockerConfig: string | undefined;
}

export function digestOf(bytes: Buffer, algorithm = 'sha256'): string {
  return `${algorithm}:${createHash(algorithm).update(bytes).digest('hex')}`;
}

export function checkDigest(actual: string, expected: string): void {
  if (actual !== expected) throw new Error(`the registry sent content with the digest ${actual} for ${expected}`);
}

/** Where the documents and layers of an image are read. */
export type ImageSource = Pick<Repository, 'name' | 'document' | 'blob'>;

export class Repository {
  readonly #host: string;
  #origin: URL;
  #login: Login | undefined;
  #authorization: string | undefined;

  constructor(
    private readonly reference: Reference,
    readonly name: string,
    private readonly registries: Registries,
    private readonly actions: 'pull' | 'pull,push' = 'pull',
  ) {
    this.#host = reference.registry;
    this.#origin = parseUrl(`https://${this.#host}`);
    if (isLoopbackHost(this.#origin.hostname)) this.#origin = parseUrl(`http://${this.#host}`);
  }

  /** Unlike fetching it, asking this does not count against a registry's limit on pulls. */
  manifestDigest(version: string, call: Call): Promise<string | undefined> {
    return this.#paced(call, async () => {
      const response = await this.#ask(`manifests/${version}`, { method: 'HEAD' }, call);
      discard(response);
      // A refusal of HEAD has no message, so the caller's GET is left to meet it.
      if (response.statusCode === 200) return response.headers['docker-content-digest']?.toString();
      if (this.registries.client.retryAfterMs(response) !== undefined) await this.#check(response, 'that image');
      return undefined;
    });
  }

  /** What is named by a digest is checked against it. */
  async document(kind: 'manifests' | 'blobs', version: string, call: Call): Promise<Buffer> {
    const bytes = await this.#paced(call, async () => {
      const response = await this.#ask(`${kind}/${version}`, {}, call);
      await this.#check(response, kind === 'blobs' ? `the blob ${version}` : 'that image');
      return readAll(response, this.#host);
    });
    if (version.includes(':')) checkDigest(digestOf(bytes, version.split(':')[0]), version);
    return bytes;
  }

  /** Its bytes from `offset` on, whether or not the registry can skip the rest. */
  async blob(digest: string, offset: number, call: Call): Promise<AsyncIterable<Buffer>> {
    const response = await this.#paced(call, async () => {
      const answer = await this.#ask(`blobs/${digest}`, offset ? { headers: { range: `bytes=${offset}-` } } : {}, call);
      await this.#check(answer, `the blob ${digest}`);
      return answer;
    });
    const range = response.statusCode === 206 ? /\d+/.exec(String(response.headers['content-range'])) : undefined;
    return withoutFirst(offset - Number(range?.[0] ?? 0), chunksOf(response, this.#host));
  }

  /** Sends nothing if the registry has it. */
  putBlob({ digest, size }: { digest: string; size: number }, open: () => Readable, call: Call): Promise<void> {
    return this.#paced(call, async () => {
      const known = await this.#ask(`blobs/${digest}`, { method: 'HEAD' }, call);
      discard(known);
      if (known.statusCode === 200) return;
      const { location } = (await this.#write('blobs/uploads/', { method: 'POST' }, call)).headers;
      const url = parseUrl(String(location), this.#origin);
      url.searchParams.set('digest', digest);
      const headers = { 'content-type': 'application/octet-stream', 'content-length': String(size) };
      await this.#write(url, { method: 'PUT', headers, body: open }, call);
    });
  }

  async putManifest(tag: string, mediaType: string, body: string, call: Call): Promise<void> {
    const request = { method: 'PUT', headers: { 'content-type': mediaType }, body } as const;
    await this.#paced(call, () => this.#write(`manifests/${tag}`, request, call));
  }

  async #write(path: string | URL, request: Request, call: Call): Promise<Response> {
    const response = await this.#ask(path, request, call);
    if (response.statusCode !== 201 && response.statusCode !== 202) await this.#check(response, 'that repository');
    discard(response);
    return response;
  }

  #paced<Value>(call: Call, request: () => Promise<Value>): Promise<Value> {
    return this.registries.pacing.attempt(`${this.reference.credentials?.username ?? ''}@${this.#host}`, call, request);
  }

  async #ask(path: string | URL, { method, headers, body }: Request, call: Call): Promise<Response> {
    const send = (): Promise<Response> => {
      const url = path instanceof URL ? path : new URL(`/v2/${this.name}/${path}`, this.#origin);
      const authorization = url.origin === this.#origin.origin ? this.#authorization : undefined;
      const request = { method, headers: { accept: ACCEPTED, ...headers }, body, authorization };
      return this.registries.client.send(this.#origin, url, request, call);
    };
    const isPlain = this.#origin.protocol === 'http:';
    let response = await send();
    // How a server on loopback says that it speaks TLS.
    if (response.statusCode === 400 && isPlain) {
      discard(response);
      this.#origin = parseUrl(`https://${this.#host}`);
      response = await send();
    }
    if (response.statusCode !== 401) return response;
    discard(response);
    this.#authorization = await this.#answer(String(response.headers['www-authenticate'] ?? ''), call);
    return send();
  }

  async #answer(challenge: string, call: Call): Promise<string | undefined> {
    const { client, dockerConfig } = this.registries;
    const login =
      this.reference.credentials ?? (dockerConfig ? await loginFor(this.#host, dockerConfig, call.signal) : undefined);
    this.#login = login;
    const asking = tokenRequestFor(challenge, this.name, login, this.actions);
    if (!asking) return authorizationOf(login);
    const response = await client.send(this.#origin, asking.url, asking.request, call);
    await this.#check(response, 'a token service');
    const token = tokenIn(await readAll(response, this.#host));
    if (!token) throw new Error(`the token service of the registry ${this.#host} gave no token`);
    return `Bearer ${token}`;
  }

  async #check(response: Response, what: string): Promise<void> {
    const status = response.statusCode;
    if (status === 200 || status === 206) return;
    const said = await messageIn(response, this.#host);
    const telling = (fault: string): string => `the registry ${this.#host} ${fault}${said && `: ${said}`}`;
    if (status === 404) throw new NotFound(telling(`does not have ${what}`));
    if (status === 401 || status === 403) throw new Error(telling(this.#denial()));
    const retryAfterMs = this.registries.client.retryAfterMs(response);
    const message = telling(`answered with status ${status}`);
    if (status === 429 || (status === 503 && retryAfterMs !== undefined)) throw new Busy(message, retryAfterMs);
    throw new (status === 408 || status >= 500 ? Unavailable : Error)(message);
  }

  #denial(): string {
    if (!this.#login) return 'wants credentials, or does not have that image';
    return `refused the credentials${this.reference.credentials ? '' : " of the cell's Docker configuration"}`;
  }
}

async function* withoutFirst(bytes: number, chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let left = bytes;
  for await (const chunk of chunks) {
    if (left < chunk.length) yield chunk.subarray(Math.max(0, left));
    left -= chunk.length;
  }
}
