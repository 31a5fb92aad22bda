import type { BuildLocation, BuildResult } from '../../api/builds.js';
import { formatBytes } from '../../api/format.js';
import { failBuild, finish, tryAgain } from '../../core/apps/builds/phases.js';
import { type Build, builds, buildsInPhase } from '../../core/apps/builds/records.js';
import { replaceResult } from '../../core/apps/builds/results.js';
import { links } from '../../core/cells/cells.js';
import { accept, type Change } from '../../core/decision.js';
import type { BlobFolder } from '../../platform/blob-folder.js';
import { isDiskFullError } from '../../platform/disk-space.js';
import { causeOf } from '../../platform/errors.js';
import { valueOf } from '../http/http-error.js';
import type { ServerParts } from '../parts.js';

/** Well within the silence after which a caller gives up. */
const ANSWER_WITHIN_MS = 10_000;

/** The files of builds' results in the server's data folder. Each comes from a cell, over that cell's link. */
export class BuildResults {
  /** By digest. Each tells whether the file is there now. */
  readonly #copying = new Map<string, Promise<boolean>>();
  readonly #storing = new Set<string>();
  /** The cells that have linked, and have yet to be asked for what this server lacks. */
  readonly #unasked = new Set<string>();
  #isReplenishing = false;

  constructor(
    private readonly parts: ServerParts,
    private readonly blobs: Pick<BlobFolder, 'has' | 'put' | 'keepOnly'>,
  ) {
    parts.engine.listen({
      serving: () => this.#inBackground(this.#sweep()),
      committed: (applied) => this.#notice(applied.flatMap(({ changes }) => changes)),
    });
  }

  /** Makes sure that the server has the whole result, or says what that waits for. */
  async locate(id: string): Promise<BuildLocation> {
    const { engine, cells, clock } = this.parts;
    const build = await engine.read((state) => builds.get(state, id));
    const result = build?.result;
    if (result) {
      const asked = cells.linkedIds();
      let cancel = (): void => {};
      const late = new Promise<undefined>(
        (resolve) => (cancel = clock.after(ANSWER_WITHIN_MS, () => resolve(undefined))),
      );
      const isWhole = await Promise.race([this.#gather(result, this.#builderFirst(build, asked)), late]).finally(
        cancel,
      );
      if (isWhole) return { state: 'ready', result };
      // A link that came or broke meanwhile may have hidden a copy.
      if (isWhole === undefined || asked.join() !== cells.linkedIds().join())
        return { state: 'waiting', what: 'the server to get its build from a cell' };
    }
    return valueOf(
      await engine.execute((state, context) =>
        builds.get(state, id)?.result === result
          ? replaceResult(state, id, context)
          : { ...accept(), value: { state: 'waiting', what: 'its build' } as const },
      ),
    );
  }

  #notice(changes: readonly Change[]): void {
    const { engine } = this.parts;
    if (!engine.isServing || (builds.all(engine.peek()).size === 0 && !changes.some((one) => builds.owns(one)))) return;
    let [isDue, hasDropped] = [false, false];
    for (const change of changes) {
      if (links.owns(change) && change.after) this.#unasked.add(change.key);
      if (builds.owns(change)) hasDropped ||= !change.after || change.before?.draft !== undefined;
      isDue ||= links.owns(change) || builds.owns(change);
    }
    if (hasDropped) this.#inBackground(this.#sweep());
    // Cells are welcomed, and so can be asked, only once every listener has heard of the commit.
    if (isDue) this.parts.clock.after(0, () => this.#look());
  }

  #look(): void {
    const { engine } = this.parts;
    if (!engine.isServing) return;
    for (const build of buildsInPhase(engine.peek(), 'storing').values()) {
      if (this.#storing.has(build.id) || !this.parts.cells.linkedIds().includes(build.cellId!)) continue;
      this.#storing.add(build.id);
      this.#inBackground(
        this.#store(build)
          .finally(() => this.#storing.delete(build.id))
          .then(() => this.#look()),
      );
    }
    if (!this.#isReplenishing) this.#inBackground(this.#replenish());
  }

  async #store(build: Build): Promise<void> {
    const { engine, cells } = this.parts;
    const { id, cellId, draft } = build;
    const isWhole = await this.#gather(draft!, [cellId!]).catch((error: unknown) => causeOf(error));
    // It goes on when the cell has dialled again.
    if (isWhole === false && !cells.linkedIds().includes(cellId!)) return;
    await engine.record((state, context) => {
      if (builds.get(state, id) !== build) return accept();
      if (isWhole === true) return finish(state, build, draft!, context);
      if (isWhole === false) return tryAgain(state, build, 'the cell did not hand over the result', context);
      return failBuild(state, build, `the server cannot store its ${formatBytes(draft!.bytes)}: ${isWhole}`, context);
    });
  }

  /** After a failover or a restore, so that a result does not depend on one cell until an instance needs it. */
  async #replenish(): Promise<void> {
    const { engine } = this.parts;
    this.#isReplenishing = true;
    try {
      for (const cellId of this.#unasked) {
        this.#unasked.delete(cellId);
        const results = await engine.read((state) =>
          [...builds.all(state).values()].flatMap(({ result }) => result ?? []),
        );
        for (const result of results) await this.#gather(result, [cellId]);
      }
    } finally {
      this.#isReplenishing = false;
    }
  }

  #builderFirst({ cellId }: Build, cellIds: readonly string[]): string[] {
    return cellIds.toSorted((a, b) => Number(b === cellId) - Number(a === cellId));
  }

  /** Whether the server has all its files afterwards. It throws if the server's own disk is at fault. */
  async #gather({ blobs }: BuildResult, cellIds: readonly string[]): Promise<boolean> {
    for (const digest of blobs) {
      while (this.#copying.has(digest)) await this.#copying.get(digest);
      if (this.blobs.has(digest)) continue;
      const copy = this.#copy(digest, cellIds).finally(() => this.#copying.delete(digest));
      this.#copying.set(digest, copy);
      if (!(await copy)) return false;
      // Its build may have been dropped, and swept for, while it was on its way.
      if (this.parts.engine.isServing && !this.#neededDigests().includes(digest)) this.#inBackground(this.#sweep());
    }
    return true;
  }

  async #copy(digest: string, cellIds: readonly string[]): Promise<boolean> {
    for (const cellId of cellIds) {
      const stream = this.parts.cells.openStream(cellId, { kind: 'blob', digest });
      try {
        if (stream) return Boolean(await this.blobs.put(this.#whileRoom(stream.end()), digest));
      } catch (error) {
        if (isDiskFullError(error)) throw error;
      }
    }
    return false;
  }

  async *#whileRoom(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      if (!this.parts.disk.hasRoomForFiles())
        throw Object.assign(new Error('its disk is nearly full'), { code: 'ENOSPC' });
      yield chunk;
    }
  }

  #neededDigests(): string[] {
    return [...builds.all(this.parts.engine.peek()).values()].flatMap(({ result, draft }) =>
      [result, draft].flatMap((one) => one?.blobs ?? []),
    );
  }

  async #sweep(): Promise<void> {
    // Only what is committed may cost a file, and what is not committed yet may need one.
    const committed = await this.parts.engine.read(() => this.#neededDigests());
    await this.blobs.keepOnly([...committed, ...this.#neededDigests()]);
  }

  #inBackground(work: Promise<void>): void {
    work.catch((error: unknown) => {
      if (this.parts.engine.isServing) this.parts.logger.warn({ cause: causeOf(error) }, "cannot keep builds' files");
    });
  }
}
