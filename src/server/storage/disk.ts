import { type DiskSpace, hasMoved } from '../../api/disk.js';
import { formatBytes } from '../../api/format.js';
import { accept } from '../../core/decision.js';
import { SERVER_DISK, serverDisks } from '../../core/server-disk.js';
import type { Clock } from '../../platform/clock.js';
import { diskSpaceOf } from '../../platform/disk-space.js';
import type { Engine } from '../engine/engine.js';
import { HttpError } from '../http/http-error.js';
import { everyWhileServing } from '../while-serving.js';

const LOOK_MS = 2000;
const MOST_RESERVED_BYTES = 128 * 2 ** 20;
const ADVICE = 'Free some space there, or leave files out with .skepignore.';

const reserveOf = ({ totalBytes }: DiskSpace): number => Math.min(totalBytes / 10, MOST_RESERVED_BYTES);

export function noRoomForSource(why: string): HttpError {
  return new HttpError(507, 'InsufficientResources', `the server has no room for this source: ${why}. ${ADVICE}`);
}

/** The disk of the server's data folder: it is reported, and uploads must leave some of it for the state. */
export class ServerDisk {
  constructor(private readonly parts: { engine: Engine; clock: Clock; folder?: string; holdsStore: boolean }) {
    parts.engine.listen({ serving: () => this.#report() });
    everyWhileServing(parts, LOOK_MS, () => this.#report());
  }

  /** Throws unless so many more bytes fit. */
  checkRoomFor(bytes: number): void {
    const space = this.parts.holdsStore ? this.#measure() : undefined;
    if (!space?.totalBytes) return;
    const reserved = reserveOf(space);
    if (bytes <= space.freeBytes - reserved) return;
    const [needed, free, kept] = [bytes, space.freeBytes, reserved].map(formatBytes);
    throw noRoomForSource(`it needs ${needed} more, and the disk has ${free} free, with ${kept} kept in reserve`);
  }

  /** For files in the data folder, wherever the store is. */
  hasRoomForFiles(): boolean {
    const space = this.#measure();
    return !space?.totalBytes || space.freeBytes > reserveOf(space);
  }

  #report(): void {
    const { engine } = this.parts;
    const space = this.#measure();
    if (!space || !engine.isServing || !hasMoved(serverDisks.get(engine.peek(), SERVER_DISK), space)) return;
    engine.submit((state) => accept([serverDisks.put(state, SERVER_DISK, space)]));
  }

  #measure(): DiskSpace | undefined {
    try {
      return this.parts.folder === undefined ? undefined : diskSpaceOf(this.parts.folder);
    } catch {
      return undefined;
    }
  }
}
