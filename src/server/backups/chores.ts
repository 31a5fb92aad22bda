import { actionFor, endChore } from '../../core/apps/volumes/backups/chores.js';
import { cellsForRepository, repositories, repositoryOf } from '../../core/apps/volumes/backups/repository.js';
import { cells, links } from '../../core/cells/cells.js';
import type { Change } from '../../core/decision.js';
import type { ServerParts } from '../parts.js';
import { askAnyCell } from './ask.js';

/** Carries out the repository's chore. One that a failover cuts short is done again by the next server. */
export class RepositoryChores {
  #running: { id: string; wanted: AbortController } | undefined;

  constructor(private readonly parts: ServerParts) {
    const matters = (change: Change): boolean => repositories.owns(change) || links.owns(change) || cells.owns(change);
    parts.engine.listen({
      committed: (applied) => {
        if (applied.some(({ changes }) => changes.some(matters))) this.#look();
      },
      interrupted: () => this.#callOff(),
    });
  }

  #callOff(): void {
    this.#running?.wanted.abort();
    this.#running = undefined;
  }

  #look(): void {
    const { engine } = this.parts;
    if (!engine.isServing) return;
    const id = repositoryOf(engine.peek())?.running?.id;
    if (id === this.#running?.id) return;
    this.#callOff();
    if (id === undefined || cellsForRepository(engine.peek()).length === 0) return;
    this.#running = { id, wanted: new AbortController() };
    // It fails only if the server has stopped serving.
    this.#carryOut(id, this.#running.wanted.signal).catch(() => {});
  }

  async #carryOut(id: string, signal: AbortSignal): Promise<void> {
    const { engine, logger } = this.parts;
    const wish = await engine.read((state) => {
      const repository = repositoryOf(state);
      return repository?.running?.id === id ? actionFor(state, repository) : undefined;
    });
    if (!wish) return;
    const answer = await askAnyCell(this.parts, wish, signal);
    if (signal.aborted) return;
    if (answer.fault)
      logger.warn({ chore: wish.action, cause: answer.fault }, 'a chore of the backup repository failed');
    await engine.record((state, context) => endChore(state, id, answer, context));
  }
}
