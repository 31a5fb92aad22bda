import type { EndedProblem } from '../../api/problems.js';
import { LASTING_NS } from '../../core/alerts/episode.js';
import { openProblems } from '../../core/open-problems.js';
import { isoTime, nsOf } from '../../core/time.js';
import type { ServerParts } from '../parts.js';

const KEPT = 100;

/** The last problems that have ended, the latest first. They are in no store, so a restart empties the list. */
export function recentProblems({ engine, clock }: Pick<ServerParts, 'engine' | 'clock'>): () => EndedProblem[] {
  const ended = new Map<string, EndedProblem>();
  engine.listen({
    committed(applied) {
      for (const { changes } of applied) {
        for (const change of changes) {
          if (!openProblems.owns(change) || change.after || !change.before) continue;
          const [{ problem, alert }, nowNs] = [change.before, clock.nowNs()];
          if (alert !== 'at-once' && nowNs - nsOf(problem.since) < LASTING_NS) continue;
          ended.delete(problem.id);
          ended.set(problem.id, { ...problem, endedAt: isoTime(nowNs) });
          if (ended.size > KEPT) ended.delete(ended.keys().next().value!);
        }
      }
    },
  });
  return () => [...ended.values()].reverse();
}
