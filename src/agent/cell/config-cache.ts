import { join } from 'node:path';
import * as z from 'zod';
import { type ConfigData, isSameData } from '../../api/nodes/config.js';
import { causeOf } from '../../platform/errors.js';
import { replaceFileDurably } from '../../platform/files.js';
import type { Logger } from '../../platform/logger.js';
import { readVersionedFile } from '../../platform/versioned-file.js';

const VERSION = 1;

const content = z.object({ cellId: z.string(), data: z.record(z.string(), z.string()) });

/** The last configuration that the server told of. The server has the original, so no trouble here stops a cell. */
export class ConfigCache {
  readonly #path: string;
  #stored: ConfigData | undefined;

  constructor(
    dataFolder: string,
    private readonly cellId: string,
    private readonly logger: Logger,
  ) {
    this.#path = join(dataFolder, 'node-config.json');
  }

  read(): ConfigData | undefined {
    try {
      const file = readVersionedFile(this.#path, VERSION);
      if (!file) return undefined;
      const { cellId, data } = content.parse(file);
      if (cellId === this.cellId) this.#stored = data;
    } catch (error) {
      const cause = error instanceof z.ZodError ? 'it is damaged' : causeOf(error);
      this.logger.warn({ path: this.#path, cause }, 'ignoring the cached node configuration');
    }
    return this.#stored;
  }

  write(data: ConfigData): void {
    if (this.#stored && isSameData(this.#stored, data)) return;
    try {
      replaceFileDurably(this.#path, JSON.stringify({ version: VERSION, cellId: this.cellId, data }));
      this.#stored = data;
    } catch (error) {
      this.logger.warn({ path: this.#path, cause: causeOf(error) }, 'cannot cache the node configuration');
    }
  }
}
