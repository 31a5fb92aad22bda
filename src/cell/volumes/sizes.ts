import { join } from 'node:path';
import type { VolumeCopy } from '../../api/volumes/link.js';
import { bytesUsedBy } from './copy/disk.js';
import type { FoundCopy, VolumeFolders } from './folders.js';

const keyOf = ({ home, generation }: FoundCopy): string => `${generation} ${home}`;

/** The sizes of a cell's copies, as last measured. */
export class Sizes {
  #bytes = new Map<string, number>();
  readonly #underWay = new Map<string, Promise<number>>();

  constructor(private readonly folders: VolumeFolders) {}

  copies(): VolumeCopy[] {
    return this.folders.copies().map((found) => {
      const { id, generation, kept } = found;
      return { id, generation, kept, bytes: this.#bytes.get(keyOf(found)) };
    });
  }

  /** Gives the sum. A kept copy does not change, so it is measured once. */
  async measure(isWanted: (copy: VolumeCopy & { isNew: boolean }) => boolean = () => true): Promise<number> {
    const found = this.folders.copies();
    const keys = new Set(found.map(keyOf));
    this.#bytes = new Map([...this.#bytes].filter(([key]) => keys.has(key)));
    let sum = 0;
    for (const copy of found) {
      const known = this.#bytes.get(keyOf(copy));
      if (!isWanted({ ...copy, isNew: known === undefined })) continue;
      sum += (copy.kept && known) ?? (await this.#measureOne(copy));
    }
    return sum;
  }

  /** However many ask, one `du` runs for a copy. */
  #measureOne(copy: FoundCopy): Promise<number> {
    const key = keyOf(copy);
    const measuring =
      this.#underWay.get(key) ??
      bytesUsedBy(join(copy.home, 'data'))
        // It may have been set aside or removed meanwhile.
        .then(
          (bytes) => this.#bytes.set(key, bytes).get(key)!,
          () => 0,
        )
        .finally(() => this.#underWay.delete(key));
    this.#underWay.set(key, measuring);
    return measuring;
  }
}
