import type { LogLine, LogQuery } from '../../api/apps/logs.js';
import { noSuchRun } from '../../core/apps/jobs/runs.js';
import { apps, contentOf, noSuchApp, noSuchWork, runs } from '../../core/apps/records.js';
import { cells, isMissing, links } from '../../core/cells/cells.js';
import { accept, type Change, type Decision, refuse } from '../../core/decision.js';
import type { State } from '../../core/state/state.js';
import { MILLISECOND_NS } from '../../core/time.js';
import { valueOf } from '../http/http-error.js';
import type { ServerParts } from '../parts.js';
import { LogMerge } from './log-merge.js';
import { onChange } from './watch.js';

function check(state: State, { app: appName, name, run }: LogQuery): Decision {
  if (run !== undefined) return runs.get(state, run) ? accept() : noSuchRun(run);
  if (appName === undefined) return refuse('InvalidRequest', 'name an app or a run');
  const app = apps.get(state, appName);
  if (!app) return noSuchApp(state, appName);
  const contents = app.revisions.map((revision) => contentOf(state, app, revision));
  const known = new Set(contents.flatMap(({ services, jobs }) => [...services, ...jobs].map((work) => work.name)));
  return name === undefined || known.has(name) ? accept() : noSuchWork(appName, 'service or job', name, [...known]);
}

/** No record says where an app's dead instances ran, so every cell is asked. */
function cellsWithOutput(state: State, run: string | undefined): string[] {
  if (run === undefined) return [...cells.all(state).keys()].filter((id) => !isMissing(state, id));
  const cellId = runs.get(state, run)?.cellId;
  return cellId === undefined ? [] : [cellId];
}

export async function logStream(
  parts: ServerParts,
  query: LogQuery,
  signal: AbortSignal,
): Promise<AsyncIterable<LogLine>> {
  const { engine, clock } = parts;
  const { app, name, run } = query;
  valueOf(await engine.read((state) => check(state, query)));
  const merge = new LogMerge({
    cells: parts.cells,
    cellIds: () => (engine.isServing ? cellsWithOutput(engine.peek(), run) : []),
    selector: run === undefined ? { logGuid: name === undefined ? app : `${app}/${name}` } : { taskGuid: run },
    query,
    startedMs: Number(clock.nowNs() / MILLISECOND_NS),
    signal,
  });
  const matters = (change: Change): boolean => links.owns(change) || (runs.owns(change) && change.key === run);
  onChange(parts, signal, matters, () => merge.attach());
  return merge.lines();
}
