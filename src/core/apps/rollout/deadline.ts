import { exactSpan } from '../../../api/format.js';
import { DEFAULT_DEADLINE_MS } from '../../../manifest/limits.js';
import type { Service } from '../../../manifest/manifest.js';
import type { State } from '../../state/state.js';
import { type App, contentOf, goalOf, revisionIn } from '../records.js';
import type { Failure } from './endings.js';
import { awaitedBy, unfinishedIn } from './ordering.js';
import { placementErrorOf, waitOf } from './waits.js';

/** How long a deploy may go without progress, and what it has then failed of. */
export function deadlineOf(state: State, app: App): { ms: number; failure: () => Failure } | undefined {
  // An app's first revision has nothing to go back to, so it may as well go on waiting.
  const fallback = revisionIn(app, 'live') ? DEFAULT_DEADLINE_MS : Infinity;
  const limitOf = (service: Service | undefined): number => service?.rollout?.deadlineMs ?? fallback;
  const { services } = unfinishedIn(app, contentOf(state, app, revisionIn(app, 'deploying')));
  const due = services.filter((service) => awaitedBy(app, service).length === 0);
  const [service] = (due.length > 0 ? due : services).toSorted((a, b) => limitOf(a) - limitOf(b));
  const ms = limitOf(service);
  if (ms === Infinity) return undefined;

  function failure(): Failure {
    const overdue = `made no progress within its deadline of ${exactSpan(ms)}`;
    if (!service) return { reason: `the deploy ${overdue}` };
    const wait = waitOf(state, app, service);
    const unplaced = placementErrorOf(state, goalOf(app.lrps, service.name)!);
    const cause = wait
      ? `it waited for ${wait}`
      : unplaced
        ? `it found no cell: ${unplaced}`
        : 'an instance did not become healthy';
    return { reason: `${service.name} ${overdue}: ${cause}`, culprit: service.name };
  }
  return { ms, failure };
}
