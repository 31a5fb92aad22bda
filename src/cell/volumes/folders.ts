// Where a cell keeps its volumes, the data that is staged to replace them, and the copies that they replaced. All of it
// is on one file system, so that each change of role is a rename.
import { createHash, randomUUID } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, opendirSync, readFileSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { formatBytes } from '../../api/format.js';
import type { VolumeCopy, VolumeLabel } from '../../api/volumes/link.js';
import { serviceOfVolume } from '../../api/volumes/operations.js';
import { type Clock, wallTimeMs } from '../../platform/clock.js';
import { diskSpaceOf } from '../../platform/disk-space.js';
import { causeOf, codeOf } from '../../platform/errors.js';
import { listFiles, replaceFileDurably, syncPath } from '../../platform/files.js';
import { readVersionedFile, writeVersionedFile } from '../../platform/versioned-file.js';
import { runScript } from '../programs.js';
import { syncFileSystem } from './copy/disk.js';

const [OPERATIONS, KEPT, TRASH] = ['.operations', '.kept', '.trash-'];
const OPERATION_ID = /^[\w-]+$/;
const KEPT_NAME = /\.(replaced|set-aside)\.(\d{1,15})$/;
const SEAL_VERSION = 1;

/** `owner` is who the last holder ran as, in the machine's ids. `filled` says that it began as an image's folder. */
export interface Description extends VolumeLabel {
  generation?: number;
}

interface Seal {
  version: number;
  generation: number;
  volumes: string[];
  /** Set before the swap begins. It names the copies that the swap keeps. */
  swappedAtMs?: number;
}

/** A copy, with the folder that holds its `data`. */
export type FoundCopy = VolumeCopy & { home: string; label: VolumeLabel };
type KeptCause = NonNullable<VolumeCopy['kept']>['cause'];

const hashOf = (text: string, length: number): string =>
  createHash('sha256').update(text).digest('hex').slice(0, length);

/** Readable, for whoever looks at the disk, and still different for every id. */
export function folderNameOf(id: string): string {
  return `${id.replace(/[^A-Za-z0-9]+/g, '-').slice(0, 100)}.${hashOf(id, 12)}`;
}

export function isEmpty(folder: string): boolean {
  const entries = opendirSync(folder);
  try {
    return entries.readSync() === null;
  } finally {
    entries.closeSync();
  }
}

const holdsNothing = (home: string): boolean => existsSync(join(home, 'data')) && isEmpty(join(home, 'data'));

function readDescription(home: string): Description | undefined {
  try {
    return JSON.parse(readFileSync(join(home, 'volume.json'), 'utf8')) as Description;
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

function copyAt(home: string): FoundCopy[] {
  try {
    const { generation = 0, ...label } = readDescription(home)!;
    return typeof label.id === 'string' ? [{ id: label.id, generation, home, label }] : [];
  } catch {
    return [];
  }
}

function writeDescription(home: string, description: Description): void {
  replaceFileDurably(join(home, 'volume.json'), `${JSON.stringify(description)}\n`);
}

function renameDurably(from: string, to: string): void {
  mkdirSync(dirname(to), { recursive: true, mode: 0o700 });
  renameSync(from, to);
  for (const path of [to, from]) syncPath(dirname(path));
}

export class VolumeFolders {
  /** Called when a volume gets its description, and so becomes a copy. */
  onNew = (): void => {};

  constructor(
    readonly root: string,
    private readonly clock: Clock,
  ) {}

  homeOf(id: string): string {
    return join(this.root, folderNameOf(id));
  }

  dataOf(id: string): string {
    return join(this.homeOf(id), 'data');
  }

  describe(id: string): Description | undefined {
    return readDescription(this.homeOf(id));
  }

  redescribe(description: Description): void {
    const isNew = this.describe(description.id) === undefined;
    writeDescription(this.homeOf(description.id), description);
    if (isNew) this.onNew();
  }

  /** One whose description cannot be read is left out, and so left alone. */
  copies(): FoundCopy[] {
    const live = listFiles(this.root).flatMap((name) => copyAt(join(this.root, name)));
    const kept = listFiles(join(this.root, KEPT)).flatMap((name) => {
      const [, cause, atMs] = KEPT_NAME.exec(name) ?? [];
      return (cause ? copyAt(join(this.root, KEPT, name)) : []).map((found) => {
        const copy = hashOf(`${serviceOfVolume(found.id)} ${cause} ${atMs}`, 8);
        return { ...found, kept: { copy, cause: cause as KeptCause, at: new Date(Number(atMs)).toISOString() } };
      });
    });
    return [...live.filter(({ id, home }) => home === this.homeOf(id)), ...kept];
  }

  /** Drops what an earlier attempt staged, and throws unless there is room for so much. */
  async clearFor(operation: string, bytes: number): Promise<void> {
    this.discardOperation(operation);
    // What cannot be deleted only counts against the room.
    await this.emptyTrash().catch(() => {});
    const { freeBytes, totalBytes } = diskSpaceOf(this.#make(this.#folderOf(operation)));
    if (totalBytes > 0 && freeBytes < bytes)
      throw new Error(`it has ${formatBytes(freeBytes)} of disk free, and the copy needs ${formatBytes(bytes)}`);
  }

  /** Private scratch space, which goes when the operation has ended. */
  workFolder(operation: string): string {
    return this.#make(join(this.#folderOf(operation), 'work'));
  }

  /** The folder to put a volume's new data in. It may hold what an earlier attempt left. */
  stage(operation: string, id: string): string {
    return this.#make(join(this.#folderOf(operation), folderNameOf(id), 'data'));
  }

  /** Makes what is staged durable, and fit for the swap. */
  async seal(operation: string, generation: number, labels: readonly VolumeLabel[]): Promise<void> {
    const isRoot = process.getuid!() === 0;
    for (const { id, owner, filled } of labels) {
      // A cell that is not root owns all that it wrote, and can give it to nobody.
      writeDescription(dirname(this.stage(operation, id)), {
        id,
        owner: isRoot ? owner : undefined,
        filled,
        generation,
      });
    }
    await syncFileSystem(this.#make(this.#folderOf(operation)));
    this.#writeSeal(operation, { version: SEAL_VERSION, generation, volumes: labels.map(({ id }) => id) });
  }

  /** Puts the staged data in the volumes' place, all or nothing, and keeps what it replaces. Nothing may hold them. */
  swap(operation: string, generation: number, ids: readonly string[]): void {
    const sealed = this.#readSeal(operation);
    if (sealed?.generation !== generation || !ids.every((id) => sealed.volumes.includes(id)))
      throw new Error('the staged data is gone');
    const seal = { ...sealed, volumes: [...ids], swappedAtMs: wallTimeMs(this.clock) };
    this.#writeSeal(operation, seal);
    const places = this.#placesOf(operation, seal);
    try {
      for (const { id, staged, home, kept } of places) {
        if (existsSync(home)) this.#keep(id, kept);
        renameDurably(staged, home);
      }
    } catch (error) {
      this.#undoHalfSwap(operation);
      throw error;
    }
    const replaced = places.map(({ kept }) => kept).filter(existsSync);
    if (replaced.every(holdsNothing)) for (const kept of replaced) this.discard(kept);
  }

  /** Before any container can get a volume, since a crash may have left some of a service's swapped and some not. */
  undoHalfSwaps(): void {
    for (const operation of this.operations()) this.#undoHalfSwap(operation);
  }

  /** Nothing may hold it. An empty one is kept only with others that have data, since a revert needs them all. */
  setAside(id: string, atMs: number): void {
    const fellows = this.copies()
      .filter((one) => serviceOfVolume(one.id) === serviceOfVolume(id))
      .filter((one) => !one.kept || one.home === this.#keptHomeOf(one.id, 'set-aside', atMs));
    if ([this.homeOf(id), ...fellows.map(({ home }) => home)].every(holdsNothing)) this.discard(this.homeOf(id));
    else this.#keep(id, this.#keptHomeOf(id, 'set-aside', atMs));
  }

  /** The operations that have anything here. */
  operations(): string[] {
    return listFiles(join(this.root, OPERATIONS)).filter((name) => OPERATION_ID.test(name));
  }

  discardOperation(operation: string): void {
    if (existsSync(this.#folderOf(operation))) this.discard(this.#folderOf(operation));
  }

  /** Renames it into the trash, which is instant and works on a full disk. `emptyTrash` frees the space. */
  discard(folder: string): void {
    renameDurably(folder, join(this.root, `${TRASH}${randomUUID()}`));
  }

  /** It stays out of any disk that an operator has mounted there. */
  async emptyTrash(): Promise<void> {
    const trash = listFiles(this.root).filter((name) => name.startsWith(TRASH));
    if (trash.length === 0) return;
    const open = process.getuid!() === 0 ? '' : 'chmod -R u+rwx -- "$@" 2>/dev/null; ';
    await runScript(
      `${open}exec rm -rf --one-file-system -- "$@"`,
      trash.map((name) => join(this.root, name)),
    );
  }

  #keep(id: string, kept: string): void {
    const home = this.homeOf(id);
    try {
      if (!readDescription(home)) writeDescription(home, { id });
      renameDurably(home, kept);
    } catch (cause) {
      throw new Error(`cannot set ${home} aside: ${causeOf(cause)}`, { cause });
    }
  }

  #undoHalfSwap(operation: string): void {
    const seal = this.#readSeal(operation);
    const places = seal?.swappedAtMs === undefined ? [] : this.#placesOf(operation, seal);
    if (!places.some(({ staged }) => existsSync(staged))) return;
    for (const { staged, home, kept } of places) {
      if (!existsSync(staged)) renameDurably(home, staged);
      if (existsSync(kept)) renameDurably(kept, home);
    }
  }

  #placesOf(operation: string, { volumes, swappedAtMs }: Seal): Record<'id' | 'staged' | 'home' | 'kept', string>[] {
    return volumes.map((id) => ({
      id,
      staged: join(this.#folderOf(operation), folderNameOf(id)),
      home: this.homeOf(id),
      kept: this.#keptHomeOf(id, 'replaced', swappedAtMs!),
    }));
  }

  #keptHomeOf(id: string, cause: KeptCause, atMs: number): string {
    return join(this.root, KEPT, `${folderNameOf(id)}.${cause}.${atMs}`);
  }

  #folderOf(operation: string): string {
    if (!OPERATION_ID.test(operation)) throw new Error(`${JSON.stringify(operation)} is not the id of an operation`);
    return join(this.root, OPERATIONS, operation);
  }

  #make(folder: string): string {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    chmodSync(this.root, 0o711);
    return folder;
  }

  #readSeal(operation: string): Seal | undefined {
    return readVersionedFile(join(this.#folderOf(operation), 'seal.json'), SEAL_VERSION) as Seal | undefined;
  }

  #writeSeal(operation: string, seal: Seal): void {
    writeVersionedFile(join(this.#folderOf(operation), 'seal.json'), seal);
  }
}
