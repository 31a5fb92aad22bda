// The server's providers from registries and mirrors. A thread does the fetching, hashing and unpacking.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { isSourceAllowed } from '../../api/settings/providers.js';
import { pinnedPackages } from '../../core/apps/resources/provider-pins.js';
import type { ProviderPin } from '../../core/apps/resources/records.js';
import { settingOf } from '../../core/settings/settings.js';
import { causeOf, messageOf } from '../../platform/errors.js';
import type { Logger } from '../../platform/logger.js';
import { Slots } from '../../platform/slots.js';
import { PLATFORM } from '../../plugin/host/discovery.js';
import type { Engine } from '../engine/engine.js';
import { entriesFor, type Entry, fitsPin, isUntouched, markUsed, programOf, sweep } from './cache.js';
import { type Answer, type Fetched, FetchError, type Order, type Origins } from './order.js';

const FETCHES_AT_ONCE = 4;
const FETCH_LIMIT_MS = 30 * 60_000;

type Wish = Pick<Order, 'source' | 'newest' | 'pin'>;

async function runThread(order: Order, signal: AbortSignal): Promise<Fetched> {
  const thread = new Worker(createRequire(import.meta.url).resolve('#provider-fetcher'), { workerData: order });
  const limit = AbortSignal.timeout(FETCH_LIMIT_MS);
  try {
    const [answer] = (await once(thread, 'message', { signal: AbortSignal.any([signal, limit]) })) as [Answer];
    if ('failure' in answer) throw new FetchError(answer.failure, answer.key);
    return answer;
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof FetchError) throw error;
    const cause = limit.aborted ? 'it took more than 30 minutes' : messageOf(error);
    throw new FetchError(`cannot fetch ${order.source}: ${cause}`);
  } finally {
    await thread.on('error', () => {}).terminate();
  }
}

export class ProviderPackages {
  readonly #threads = new Slots(FETCHES_AT_ONCE);
  /** One fetch at a time for a source, so that the second finds what the first brought. */
  readonly #turns = new Map<string, Slots>();
  readonly #sweeps = new Slots(1);
  readonly #drafts = new Set<string>();

  constructor(
    private readonly folder: string,
    private readonly engine: Engine,
    private readonly logger: Logger,
  ) {}

  /** The path of the pinned program. It is fetched if this server does not have it, or has a damaged copy. */
  async programOf(pin: ProviderPin, signal: AbortSignal): Promise<string> {
    return (await this.get({ source: pin.source, pin }, signal)).program;
  }

  /** Throws a `FetchError`, or the signal's reason. */
  async get(wish: Wish, signal: AbortSignal): Promise<Fetched> {
    const { source } = wish;
    const origins = await this.#originsFor(source);
    const cached = await this.#cached(wish);
    if (cached) return cached;
    const turn = this.#turns.get(source) ?? new Slots(1);
    this.#turns.set(source, turn);
    try {
      const fetch = (): Promise<Fetched> => this.#threads.use(() => this.#fetch(wish, origins, signal), signal);
      return await turn.use(async () => (await this.#cached(wish)) ?? fetch(), signal);
    } finally {
      if (turn.idle) this.#turns.delete(source);
    }
  }

  async #originsFor(source: string): Promise<Origins> {
    const { allowed, ...origins } = await this.engine.read((state) => ({
      allowed: settingOf(state, 'providers.allow'),
      mirror: settingOf(state, 'providers.mirror'),
      tokens: settingOf(state, 'providers.tokens'),
      isStrict: settingOf(state, 'providers.strict') === 'true',
    }));
    if (!isSourceAllowed(source, allowed))
      throw new FetchError(`the cluster's setting providers.allow does not list ${source}`, 'source');
    // Tests set this, so that none can reach the public registry.
    return { ...origins, defaultRegistry: process.env.SKEP_DEFAULT_PROVIDER_REGISTRY };
  }

  async #cached({ source, newest, pin }: Wish): Promise<Fetched | undefined> {
    if (newest || !pin) return undefined;
    const entries = await entriesFor(this.folder, source, pin.version);
    const entry = entries.find(({ hashes }) => fitsPin(pin, hashes, PLATFORM));
    if (!entry || !(await isUntouched(entry))) return undefined;
    await markUsed(entry);
    return { pin, program: programOf(entry), warnings: [] };
  }

  async #fetch(wish: Wish, origins: Origins, signal: AbortSignal): Promise<Fetched> {
    const draft = join(this.folder, `draft-${randomUUID()}`);
    this.#drafts.add(draft);
    try {
      await mkdir(draft, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
        throw new FetchError(`cannot fetch ${wish.source}: the server cannot write to its cache: ${causeOf(error)}`);
      });
      await this.#sweep();
      const fetched = await runThread(
        { ...wish, origins, platform: PLATFORM, cacheFolder: this.folder, draft },
        signal,
      );
      const { pin, signedBy, warnings } = fetched;
      const facts = { source: pin.source, version: pin.version, checksum: pin.checksum, signedBy, warnings };
      this.logger.info(facts, 'a provider has been verified');
      return fetched;
    } finally {
      await rm(draft, { recursive: true, force: true }).catch(() => {});
      this.#drafts.delete(draft);
    }
  }

  async #sweep(): Promise<void> {
    const pins = await this.engine.read(pinnedPackages);
    const isPinned = ({ source, hashes }: Entry): boolean =>
      pins.some((pin) => pin.source === source && fitsPin(pin, hashes, PLATFORM));
    await this.#sweeps
      .use(() => sweep(this.folder, { isPinned, isDraft: (folder) => this.#drafts.has(folder) }))
      .catch((error: unknown) => this.logger.warn({ cause: messageOf(error) }, 'cannot clear out old providers'));
  }
}
