import { mkdir, rename, rm } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import type { SecureContext } from 'node:tls';
import { downloadArtifact } from '../../api/artifacts.js';
import { formatBytes } from '../../api/format.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { ARTIFACT_PREFIX, BUILT_FOLDER } from '../../model/conventions.js';
import { unpackArchive } from '../../platform/archive/unpack.js';
import type { Clock } from '../../platform/clock.js';
import { KeyedLocks, Slots } from '../../platform/slots.js';
import { manyListenerController, unlessClosed } from '../waiting.js';
import { Cache, type CacheEntry } from './cache.js';
import { type Download, download, type Validators } from './download.js';
import { get, parseUrl } from './http.js';
import { upload } from './upload.js';

const CACHE_BYTES = 10 * 2 ** 30;
const AT_ONCE = 5;
const SILENCE_MS = 10_000;

export interface Source {
  from: string;
  /** Empty for no cache. */
  cacheKey: string;
  checksumAlgorithm: string;
  checksumValue: string;
}

export interface TransferOptions {
  /** Only raw work may use the cell's client certificate: a deployer could aim an app at whatever trusts that. */
  isRaw?: boolean;
  signal: AbortSignal;
}

export interface FetchOptions extends TransferOptions {
  /** What the archive may unpack to. By default, the size of the cache. */
  maxBytes: number | undefined;
  /** Fail rather than use something once. */
  mustCache?: boolean;
  /** An artifact that is much like this one, and whose cached files may be used up for it. */
  replaces?: string;
}

export interface Fetched {
  /** Holds what was in the archive, until `release`. */
  folder: string;
  /** Absent if it came from the cache. */
  receivedBytes?: number;
  release(): void;
}

interface Settings {
  folder: string;
  target: () => Target;
  clock: Clock;
  cacheBytes?: number;
  tls?: SecureContext;
}

/** A cell's downloads, with their cache, and its uploads. */
export class Transfers {
  readonly #cache: Cache;
  readonly #downloads = new Slots(AT_ONCE);
  readonly #uploads = new Slots(AT_ONCE);
  readonly #locks = new KeyedLocks();
  readonly #closing = manyListenerController();
  readonly #underWay = new Set<Promise<unknown>>();

  constructor(private readonly options: Settings) {
    this.#cache = new Cache(options.folder, options.cacheBytes ?? CACHE_BYTES);
  }

  fetch(source: Source, options: FetchOptions): Promise<Fetched> {
    return this.#unlessClosed(options.signal, async (signal) => {
      // The prefix keeps a cache key from posing as an artifact, which is never checked again. Nor may an
      // app name what raw work fetched: any server could answer 304 for it.
      const prefix = options.isRaw ? 'key' : 'app';
      const key = source.from.startsWith(ARTIFACT_PREFIX)
        ? source.from
        : source.cacheKey && `${prefix}:${source.cacheKey}`;
      if (!key && options.mustCache) throw new Error('a cached dependency needs a cache_key');
      if (!key) return this.#fetch(source, key, { ...options, signal });
      return this.#locks.hold(key, signal, () => this.#fetch(source, key, { ...options, signal }));
    });
  }

  /** The folder in a build's archive, which is a file of the cell's. */
  unpackBuilt(
    digest: string,
    file: string,
    { maxBytes = this.#cache.maxBytes, signal }: FetchOptions,
  ): Promise<Fetched> {
    const [cache, key] = [this.#cache, BUILT_FOLDER + digest];
    return this.#unlessClosed(signal, (signal) =>
      this.#locks.hold(key, signal, async () => {
        const entry = cache.use(key) ?? cache.draft();
        try {
          if (entry.description) return this.#lend(entry);
          await mkdir(treeOf(entry));
          cache.keep(entry, {
            key,
            bytes: await unpackArchive(file, treeOf(entry), { maxBytes, signal }),
            validators: {},
          });
          return this.#lend(entry);
        } finally {
          cache.release(entry);
        }
      }),
    );
  }

  dropBuilt(digest: string): void {
    this.#cache.drop(BUILT_FOLDER + digest);
  }

  /** Resolves to the number of bytes sent. */
  upload(open: () => Promise<Readable>, to: string, options: TransferOptions): Promise<number> {
    const secureContext = this.#tlsFor(options);
    return this.#unlessClosed(options.signal, (signal) =>
      this.#uploads.use(async () => {
        const scratch = this.#cache.draft();
        try {
          return await upload(
            { open, to, secureContext, copy: join(scratch.folder, 'upload') },
            this.options.clock,
            signal,
          );
        } finally {
          this.#cache.release(scratch);
        }
      }, signal),
    );
  }

  /** Drops the sources that are cached. Other entries may be mounted in containers that were adopted. */
  makeRoom(): void {
    for (const prefix of [ARTIFACT_PREFIX, BUILT_FOLDER]) this.#cache.dropUnused(prefix);
  }

  /** Breaks off what is under way, which then never settles: the next run of the cell does it again. */
  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled(this.#underWay);
    await this.#cache.settled();
  }

  #tlsFor({ isRaw }: TransferOptions): SecureContext | undefined {
    return isRaw ? this.options.tls : undefined;
  }

  #unlessClosed<Value>(signal: AbortSignal, work: (signal: AbortSignal) => Promise<Value>): Promise<Value> {
    return unlessClosed(this.#closing.signal, signal, (both) => {
      const underWay = work(both).finally(() => this.#underWay.delete(underWay));
      this.#underWay.add(underWay);
      return underWay;
    });
  }

  async #fetch(source: Source, key: string, options: FetchOptions): Promise<Fetched> {
    const cache = this.#cache;
    const maxBytes = options.maxBytes ?? cache.maxBytes;
    const kept = cache.use(key);
    try {
      const isCurrent = kept !== undefined && key.startsWith(ARTIFACT_PREFIX);
      const refresh = (): Promise<Fetched | undefined> =>
        this.#refresh(source, key, kept?.description?.validators, { ...options, maxBytes });
      const fresh = isCurrent ? undefined : await this.#downloads.use(refresh, options.signal);
      if (fresh) return fresh;
      if (!kept) throw new Error('the server answered with status 304, but nothing is cached');
      if (kept.description!.bytes > maxBytes)
        throw new Error(`it unpacks to over the limit of ${formatBytes(maxBytes)}`);
      return this.#lend(kept);
    } finally {
      if (kept) cache.release(kept);
    }
  }

  /** Resolves to undefined if what is cached is still current. */
  async #refresh(
    source: Source,
    key: string,
    known: Validators | undefined,
    options: FetchOptions & { maxBytes: number },
  ): Promise<Fetched | undefined> {
    const { maxBytes, mustCache, replaces, signal } = options;
    const draft = this.#cache.draft();
    try {
      const file = join(draft.folder, 'archive');
      const request = this.#requestFor(source, known, this.#tlsFor(options));
      const got = await download({ ...request, file, maxBytes }, this.options.clock, signal);
      if (!got) return undefined;
      const { validators } = got;
      const cacheable = key.startsWith(ARTIFACT_PREFIX) || Boolean(key && (validators.etag ?? validators.lastModified));
      if (!cacheable) this.#cache.drop(key);
      if (!cacheable && mustCache) throw new Error('the response has neither an ETag nor a Last-Modified header');
      const old = replaces === undefined ? undefined : this.#cache.takeOver(replaces);
      if (old) await rename(treeOf(old), treeOf(draft)).finally(() => this.#cache.release(old));
      else await mkdir(treeOf(draft));
      const bytes = await unpackArchive(file, treeOf(draft), { maxBytes, signal, replace: old !== undefined });
      await rm(file);
      if (cacheable) this.#cache.keep(draft, { key, bytes, validators });
      return { ...this.#lend(draft), receivedBytes: got.bytes };
    } finally {
      this.#cache.release(draft);
    }
  }

  #requestFor(
    source: Source,
    known: Validators | undefined,
    secureContext?: SecureContext,
  ): Pick<Download, 'open' | 'checksum'> {
    if (source.from.startsWith(ARTIFACT_PREFIX)) {
      const sha256 = source.from.slice(ARTIFACT_PREFIX.length);
      if (!downloadArtifact.input.safeParse({ sha256 }).success) throw new Error(`${source.from} names no SHA-256`);
      const open = (signal: AbortSignal): Promise<IncomingMessage> =>
        new ApiClient(this.options.target()).open(downloadArtifact, { sha256 }, { signal });
      return { open, checksum: { algorithm: 'sha256', value: sha256 } };
    }
    const { href } = parseUrl(source.from);
    const headers = {
      ...(known?.etag && { 'if-none-match': known.etag }),
      ...(known?.lastModified && { 'if-modified-since': known.lastModified }),
    };
    const { checksumAlgorithm: algorithm, checksumValue: value } = source;
    return {
      open: (signal) => get(href, headers, signal, { timeout: SILENCE_MS, secureContext }),
      checksum: algorithm || value ? { algorithm, value } : undefined,
    };
  }

  #lend(entry: CacheEntry): Fetched {
    entry.users++;
    return { folder: treeOf(entry), release: () => this.#cache.release(entry) };
  }
}

function treeOf({ folder }: CacheEntry): string {
  return join(folder, 'tree');
}
