import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type TableChanges, tableChanges } from '../../api/routing/link.js';
import type { CancelTimer, Clock } from '../../platform/clock.js';
import { causeOf, codeOf } from '../../platform/errors.js';
import { replaceFileWith } from '../../platform/files.js';
import type { Logger } from '../../platform/logger.js';

const VERSION = 1;
const SHORTEST_PAUSE_MS = 1000;
/** Serialising holds up requests, so a large table is saved less often. */
const PAUSE_PER_COST = 200;

/** A recent copy of the table, for a router that starts while the server is away. Losing it loses nothing. */
export class TableFile {
  readonly #path: string;
  #due: { contents: () => TableChanges; cancel: CancelTimer } | undefined;
  #writing = Promise.resolve();
  #pauseMs = SHORTEST_PAUSE_MS;

  constructor(private readonly parts: { dataFolder: string; clock: Clock; logger: Logger }) {
    this.#path = join(parts.dataFolder, 'routes.json');
  }

  read(): TableChanges | undefined {
    try {
      const { version, table } = JSON.parse(readFileSync(this.#path, 'utf8')) as Record<string, unknown>;
      if (version !== VERSION) throw new Error(`it has version ${String(version)}, and this skep reads ${VERSION}`);
      return tableChanges.parse(table);
    } catch (error) {
      // A parser's message may quote the file, which holds keys.
      const cause = error instanceof SyntaxError ? 'it is not JSON' : causeOf(error);
      if (codeOf(error) !== 'ENOENT') this.parts.logger.warn({ path: this.#path, cause }, 'ignoring the saved routes');
      return undefined;
    }
  }

  saveSoon(contents: () => TableChanges): void {
    this.#due = {
      contents,
      cancel: this.#due?.cancel ?? this.parts.clock.after(this.#pauseMs, () => void this.flush()),
    };
  }

  flush(): Promise<void> {
    const { clock, logger } = this.parts;
    const due = this.#due;
    if (!due) return this.#writing;
    this.#due = undefined;
    due.cancel();
    const beganMs = clock.monotonicMs();
    const text = JSON.stringify({ version: VERSION, table: due.contents() });
    this.#pauseMs = Math.max(SHORTEST_PAUSE_MS, (clock.monotonicMs() - beganMs) * PAUSE_PER_COST);
    return (this.#writing = this.#writing
      .then(() => replaceFileWith(this.#path, (draft) => writeFile(draft, text, { mode: 0o600 })))
      .catch((error: unknown) => logger.warn({ path: this.#path, cause: causeOf(error) }, 'cannot save the routes')));
  }
}
