import type { LogLine, LogQuery } from '../../api/apps/logs.js';
import { asBytes } from '../../api/log-masking.js';
import { noSuchRun } from '../../core/apps/jobs/runs.js';
import { apps, contentOf, pinnedValues, runs, workIn } from '../../core/apps/records.js';
import { noSuchApp, noSuchWork } from '../../core/apps/refusals.js';
import { secretTextsOf } from '../../core/apps/values/values.js';
import { type Cell, cells, links } from '../../core/cells/cells.js';
import { accept, type Change, type Decision, refuse } from '../../core/decision.js';
import type { State } from '../../core/state/state.js';
import { MILLISECOND_NS, msOf } from '../../core/time.js';
import type { Caller } from '../http/endpoints.js';
import { valueOf } from '../http/http-error.js';
import type { ServerParts } from '../parts.js';
import { LogMerge } from './log-merge.js';
import { onChange } from './watch.js';

const MAX_MASKED_TEXTS = 100_000;

function check(state: State, { app: appName, name, run, untilMs, follow }: LogQuery): Decision {
  if (untilMs !== undefined && follow) return refuse('InvalidRequest', 'untilMs does not go with follow');
  if (run !== undefined) return runs.get(state, run) ? accept() : noSuchRun(run);
  if (appName === undefined) return refuse('InvalidRequest', 'name an app or a run');
  const app = apps.get(state, appName);
  if (!app) return noSuchApp(state, appName);
  const contents = app.revisions.map((revision) => contentOf(state, app, revision));
  const known = new Set(contents.flatMap(workIn).map((work) => work.name));
  return name === undefined || known.has(name) ? accept() : noSuchWork(appName, 'service or job', name, [...known]);
}

/** No record says where an app's dead instances ran, so every cell counts that was not lost before the app began. */
function cellsWithOutput(state: State, { app, run }: LogQuery): string[] {
  if (run !== undefined) return [runs.get(state, run)?.cellId].filter((cellId) => cellId !== undefined);
  const beganNs = BigInt(Date.parse(apps.get(state, app!)?.createdAt ?? '') || 0) * MILLISECOND_NS;
  const mayHaveRun = ({ status, sinceNs }: Cell): boolean => status !== 'lost' || BigInt(sinceNs) > beganNs;
  return [...cells.all(state)].filter(([, cell]) => mayHaveRun(cell)).map(([id]) => id);
}

export async function logStream(
  parts: ServerParts,
  query: LogQuery,
  { identity, signal }: Caller,
): Promise<AsyncIterable<LogLine>> {
  const { engine, clock } = parts;
  const { app, name, run } = query;
  valueOf(await engine.read((state) => check(state, query)));
  // Nobody else may hold a run up, or let it run ahead of its caller.
  const attached = query.attached && run !== undefined && runs.get(engine.peek(), run)?.by === identity.name;
  // A cell may still hold the output of another's task that once had this id.
  const ofRun = {
    taskGuid: run,
    logGuid: identity.role === 'deployer' ? runs.get(engine.peek(), run ?? '')?.app : undefined,
  };
  const owner = run === undefined ? app : runs.get(engine.peek(), run)?.app;
  let secrets: string[] = [];
  // None is forgotten, since output that holds it may still be on its way.
  const learnSecrets = (): void => {
    if (attached || owner === undefined || !engine.isServing) return;
    secrets = [...new Set([...secrets, ...secretTextsOf(engine.peek(), owner).map(asBytes)])].slice(-MAX_MASKED_TEXTS);
  };
  learnSecrets();
  onChange(parts, signal, (change) => pinnedValues.owns(change) && change.key.startsWith(`${owner}/`), learnSecrets);
  const merge = new LogMerge({
    secrets: () => secrets,
    cells: parts.cells,
    cellIds: () => (engine.isServing ? cellsWithOutput(engine.peek(), query) : []),
    selector: run === undefined ? { logGuid: name === undefined ? app : `${app}/${name}` } : ofRun,
    query: { ...query, attached },
    startedMs: msOf(clock.nowNs()),
    signal,
  });
  const matters = (change: Change): boolean => links.owns(change) || (runs.owns(change) && change.key === run);
  onChange(parts, signal, matters, () => merge.attach());
  return merge.lines();
}
