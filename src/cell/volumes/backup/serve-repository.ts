// What a cell does with the repository for the whole cluster.
import { createWriteStream, existsSync, mkdirSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Duplex, Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { RepositoryAction, RepositoryAnswer } from '../../../api/backups/repository.js';
import type { Clock } from '../../../platform/clock.js';
import { causeOf } from '../../../platform/errors.js';
import { Slots } from '../../../platform/slots.js';
import { removeTree } from '../../remove-tree.js';
import { sharesDisk } from './disks.js';
import { NoRepository, Restic, Unreachable, WrongPassword } from './restic.js';
import { whileRoomLasts } from './room.js';
import { DUMP_FILE, listSnapshots, saveSnapshot, STORE_FILE, tagFor } from './snapshots.js';

type Action<Name> = Extract<RepositoryAction, { action: Name }>;

/** The server tries again later. */
const lock = { patienceMs: 60_000 };
/** Over SFTP, restic makes 256 folders with several round trips for each. */
const INIT_MS = 5 * 60_000;
const LISTS_AT_ONCE = 2;
/** Of the data, which a check reads besides all the indexes. It is another part each time. */
const CHECKED_SHARE = '5%';

export class RepositoryServer {
  readonly #lists = new Slots(LISTS_AT_ONCE);
  readonly #scratch: string;

  /** `folder` is the cell's own for backups, on the disk of its volumes. */
  constructor(
    private readonly folder: string,
    private readonly clock: Clock,
  ) {
    this.#scratch = join(folder, 'scratch');
    rmSync(this.#scratch, { recursive: true, force: true });
  }

  resticFor(access: Restic['access']): Restic {
    return new Restic(access, { clock: this.clock, cacheFolder: join(this.folder, 'cache') });
  }

  /** The work ends if the stream does. */
  async serve(wish: RepositoryAction, stream: Duplex): Promise<void> {
    const wanted = new AbortController();
    const { signal } = wanted;
    stream.on('close', () => wanted.abort());
    if (wish.action !== 'store') stream.resume();
    if (wish.action === 'dump') {
      const read = (stdout: Readable): Promise<void> => pipeline(stdout, stream, { end: false, signal });
      await this.resticFor(wish.access).run(['dump', '--no-lock', wish.snapshot, `/${DUMP_FILE}`], { signal, read });
      return void stream.end();
    }
    const answer = await this.#carryOut(wish, stream, signal).catch((error: unknown) => ({
      fault: causeOf(error),
      isLocal: error instanceof Unreachable,
    }));
    stream.end(`${JSON.stringify(answer)}\n`);
  }

  async #carryOut(
    wish: Exclude<RepositoryAction, Action<'dump'>>,
    stream: Duplex,
    signal: AbortSignal,
  ): Promise<RepositoryAnswer> {
    if (wish.action === 'mark') return this.#mark(wish);
    const restic = this.resticFor(wish.access);
    if (wish.action === 'set-up') return { id: await this.#setUp(wish, signal) };
    if (wish.action === 'list')
      return { snapshots: await this.#lists.use(() => listSnapshots(restic, wish.service, signal), signal) };
    await restic.open(signal);
    if (wish.action === 'store') return { id: await this.#saveStore(restic, wish.cluster, stream, signal) };
    if (wish.action === 'forget') return { forgotten: await forget(restic, wish, signal) };
    await restic.run(wish.action === 'prune' ? ['prune'] : ['check', `--read-data-subset=${CHECKED_SHARE}`], {
      signal,
      lock,
    });
    return {};
  }

  async #setUp({ access, formerPassword }: Action<'set-up'>, signal: AbortSignal): Promise<string> {
    const restic = this.resticFor(access);
    try {
      return await restic.open(signal);
    } catch (error) {
      if (error instanceof WrongPassword && formerPassword !== undefined) {
        const former = this.resticFor({ ...access, password: formerPassword });
        await former.run(['key', 'add'], { signal, lock, input: `${access.password}\n` });
      } else if (error instanceof NoRepository) {
        // It refuses to replace a repository, should that have been out of reach only for a moment.
        await restic.ask(['init'], signal, INIT_MS);
      } else throw error;
    }
    return restic.open(signal);
  }

  /** Through a file, since restic would take a stream that was cut for a whole one. */
  async #saveStore(restic: Restic, cluster: string, stream: Duplex, signal: AbortSignal): Promise<string> {
    mkdirSync(this.#scratch, { recursive: true });
    const folder = mkdtempSync(join(this.#scratch, 'store-'));
    const file = join(folder, STORE_FILE);
    try {
      await whileRoomLasts({ folder, clock: this.clock, signal }, "the copy of the server's store", (signal) =>
        pipeline(stream.iterator({ destroyOnReturn: false }), createWriteStream(file, { mode: 0o600 }), { signal }),
      );
      const about = { kind: 'store' as const, cluster, volumes: [], bytes: statSync(file).size };
      return await saveSnapshot(restic, about, { folder, entries: [STORE_FILE], signal, lock });
    } finally {
      await removeTree(folder);
    }
  }

  #mark({ folder, mark, step }: Action<'mark'>): RepositoryAnswer {
    const file = join(folder, `.skep-${mark}`);
    if (step === 'find')
      return existsSync(file) ? { sharesDisk: sharesDisk(folder, this.folder) } : { fault: 'not seen' };
    if (step === 'leave') {
      mkdirSync(dirname(folder), { recursive: true });
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      writeFileSync(file, '');
      return {};
    }
    rmSync(file, { force: true });
    return {};
  }
}

async function forget(restic: Restic, { cluster, rules }: Action<'forget'>, signal: AbortSignal): Promise<number> {
  let forgotten = 0;
  for (const { service, keep } of rules) {
    const policy = Object.entries(keep).flatMap(([span, count]) => (count ? `--keep-${span}=${count}` : []));
    const tags = `${tagFor(service)},cluster=${cluster}`;
    const said = await restic.run(['forget', '--json', '--group-by=', '--tag', tags, ...policy], { signal, lock });
    const groups = JSON.parse(/^\[.*\]$/m.exec(said)?.[0] ?? '[]') as { remove?: unknown[] | null }[];
    for (const { remove } of groups) forgotten += remove?.length ?? 0;
  }
  return forgotten;
}
