import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { type ConfigData, isSameData } from '../../api/nodes/config.js';
import { causeOf, codeOf } from '../../platform/errors.js';
import { replaceFileDurably } from '../../platform/files.js';
import type { Logger } from '../../platform/logger.js';

const VERSION = 1;
const versioned = z.object({ version: z.int() });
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
      const file: unknown = JSON.parse(readFileSync(this.#path, 'utf8'));
      const { version } = versioned.parse(file);
      if (version > VERSION) throw new Error(`it has version ${version}, and this skep reads up to ${VERSION}`);
      const { cellId, data } = content.parse(file);
      if (cellId === this.cellId) this.#stored = data;
    } catch (error) {
      const cause = error instanceof z.ZodError ? 'it is damaged' : causeOf(error);
      if (codeOf(error) !== 'ENOENT')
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
