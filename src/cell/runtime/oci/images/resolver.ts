// From the name of an image to its description, with as few requests to its registry as possible.
import type { Clock } from '../../../../platform/clock.js';
import { messageOf } from '../../../../platform/errors.js';
import { formatDuration } from '../../../diego-format.js';
import { nested } from '../../../waiting.js';
import { keys, type KnownImages } from './known-images.js';
import { describeImage, type Image } from './manifests.js';
import type { Reference } from './reference.js';
import { NotFound, type Registries, Repository } from './registry.js';
import { type Call, Unavailable } from './registry-client.js';
import { type Caller, SharedWork } from './shared-work.js';

const PATIENCE_MS = 600_000;
/** A service that could start with what the cell has is not kept waiting for long. */
const PATIENCE_WITH_FALLBACK_MS = 10_000;

export interface Resolved {
  image: Image;
  repository: Repository;
}

export interface Asker extends Caller {
  /** Absent for raw work. */
  app: string | undefined;
}

export class Resolver {
  readonly #lookUps = new SharedWork<Resolved>();

  constructor(
    private readonly known: KnownImages,
    private readonly registries: Registries,
    private readonly clock: Clock,
  ) {}

  /** For a start. A digest needs no registry once it is known, while a tag is looked up each time. */
  async resolve(reference: Reference, asker: Asker): Promise<Resolved> {
    const { known } = this;
    const { app, signal } = asker;
    const isDigest = reference.version.includes(':');
    if (isDigest) {
      const image = (app && known.get(keys.granted(app, reference.version))) || known.get(keys.seen(reference));
      if (image && app) known.keep(keys.granted(app, image.digest), image);
      if (image) return this.#withRepository(reference, image);
    }
    const last = known.get(keys.pulled(reference)) ?? known.get(keys.inherited(reference));
    try {
      return await this.lookUp(reference, asker, last ? PATIENCE_WITH_FALLBACK_MS : PATIENCE_MS);
    } catch (error) {
      // An app's services must restart even after its token has expired. Raw work is refused, as in Diego.
      if (!last || signal.aborted || !(error instanceof Unavailable || app || isDigest)) throw error;
      asker.say(`Using the image that was last pulled as ${reference.name}: ${messageOf(error)}`);
      return this.#withRepository(reference, last);
    }
  }

  /** Asks the registry. Concurrent look-ups with the same credentials share one request. */
  async lookUp(reference: Reference, asker: Asker, patienceMs: number): Promise<Resolved> {
    const key = JSON.stringify([keys.seen(reference), patienceMs]);
    const resolved = await this.#lookUps.join(key, asker, ({ signal, say }) =>
      nested(signal, async (limit) => {
        const late = `the registry ${reference.registry} gave no answer within ${formatDuration(patienceMs)}`;
        const cancel = this.clock.after(patienceMs, () => limit.abort(new Unavailable(late)));
        try {
          const deadlineMs = this.clock.monotonicMs() + patienceMs;
          return await this.#ask(reference, { signal: limit.signal, say, deadlineMs });
        } catch (error) {
          throw limit.signal.aborted ? limit.signal.reason : error;
        } finally {
          cancel();
        }
      }),
    );
    const { image } = resolved;
    for (const version of [reference.version, image.digest]) {
      this.known.keep(keys.seen({ ...reference, version }), image);
    }
    if (asker.app) this.known.keep(keys.granted(asker.app, image.digest), image);
    return resolved;
  }

  async #ask(reference: Reference, call: Call): Promise<Resolved> {
    const { version, repositories } = reference;
    const seen = this.known.get(keys.seen(reference));
    const before = seen && this.#withRepository(reference, seen);
    if (before && (await before.repository.manifestDigest(version, call)) === seen.digest) return before;
    for (let at = 0; ; at++) {
      const name = repositories[at]!;
      const repository = name === before?.repository.name ? before.repository : this.#open(reference, name);
      try {
        return { image: await describeImage(repository, version, call), repository };
      } catch (error) {
        if (!(error instanceof NotFound) || at === repositories.length - 1) throw error;
      }
    }
  }

  /** An app may have got the image under another name, such as a mirror's. */
  #withRepository(reference: Reference, image: Image): Resolved {
    const { repositories } = reference;
    const name = repositories.includes(image.repository) ? image.repository : repositories.at(-1)!;
    return { image, repository: this.#open(reference, name) };
  }

  #open(reference: Reference, name: string): Repository {
    return new Repository(reference, name, this.registries);
  }
}
