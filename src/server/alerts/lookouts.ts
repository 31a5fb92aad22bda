import { networkInterfaces } from 'node:os';
import { lookoutDuties } from '../../core/alerts/lookouts.js';
import { links } from '../../core/cells/cells.js';
import { settings } from '../../core/settings/settings.js';
import type { ServerParts } from '../parts.js';

/** Keeps the cells told which of them are to post an alert if this server falls silent. */
export function appointLookouts({ engine, cells }: Pick<ServerParts, 'engine' | 'cells'>): void {
  let appointed: string[] = [];
  let own: Set<string> | undefined;
  function isOnServer(address: string): boolean {
    own ??= new Set(Object.values(networkInterfaces()).flatMap((all = []) => all.map((one) => one.address)));
    return own.has(address);
  }

  engine.listen({
    committed(applied) {
      const matters = applied.some(({ changes }) => changes.some((one) => links.owns(one) || settings.owns(one)));
      if (!matters || !engine.isServing) return;
      const duties = lookoutDuties(engine.peek(), isOnServer);
      // Also to those that had it already, since a welcome ends a cell's duty.
      for (const id of new Set([...appointed, ...duties.keys()]))
        cells.tell(id, { kind: 'lookout', duty: duties.get(id) });
      appointed = [...duties.keys()];
    },
  });
}
