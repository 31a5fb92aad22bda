import { applyApp, getApp, listApps, removeApp, scaleService, watchApp } from '../../api/apps/apps.js';
import { readLogs } from '../../api/apps/logs.js';
import { cancelRun, type Run, startRun, watchRun } from '../../api/apps/runs.js';
import type { AppStatus } from '../../api/apps/status.js';
import { appTouchedBy } from '../../core/apps/events.js';
import { apps, noSuchApp, runs } from '../../core/apps/records.js';
import { remove } from '../../core/apps/remove.js';
import { beginRun, noSuchRun, publicRun, stopRun } from '../../core/apps/runs.js';
import { scale } from '../../core/apps/scale.js';
import { lastRuns, statusOf } from '../../core/apps/status.js';
import { links } from '../../core/cells/cells.js';
import { accept, answering, type Decide } from '../../core/decision.js';
import type { State } from '../../core/state/state.js';
import { serve, serveLines } from '../http/endpoints.js';
import { valueOf } from '../http/http-error.js';
import type { Route } from '../http/route.js';
import type { ServerParts } from '../parts.js';
import { apply } from './apply.js';
import { artifactRoutes } from './artifacts.js';
import { logStream } from './logs.js';
import { watch } from './watch.js';

const DEFAULT_LISTED_INSTANCES = 100;

function findStatus(state: State, name: string, instances = DEFAULT_LISTED_INSTANCES): AppStatus | undefined {
  const app = apps.get(state, name);
  return app && statusOf(state, app, instances);
}

function allStatuses(state: State): AppStatus[] {
  const last = lastRuns(state);
  return [...apps.all(state).keys()].sort().map((name) => statusOf(state, apps.get(state, name)!, 0, last));
}

async function* untilEnded(views: AsyncIterable<Run>): AsyncGenerator<Run> {
  for await (const run of views) {
    yield publicRun(run);
    if (run.endedAt) return;
  }
}

export function appRoutes(parts: ServerParts): Route[] {
  const { engine } = parts;
  const decide = async <Value>(decision: Decide<Value>): Promise<Value> => valueOf(await engine.execute(decision));
  return [
    ...artifactRoutes(parts),
    serve(applyApp, (input) => apply(parts, input)),
    serve(listApps, async () => ({ apps: await engine.read(allStatuses) })),
    serve(getApp, ({ app, instances }) =>
      decide((state) => {
        const status = findStatus(state, app, instances);
        return status ? answering(status, accept()) : noSuchApp(state, app);
      }),
    ),
    serveLines(watchApp, async ({ app, instances }, { signal }) => {
      await decide((state) => (apps.get(state, app) ? accept() : noSuchApp(state, app)));
      return watch(parts, signal, {
        matters: (change) => appTouchedBy(change) === app || links.owns(change),
        look: (state) => findStatus(state, app, instances),
      });
    }),
    serve(scaleService, (input) => decide((state, context) => scale(state, input, context))),
    serve(removeApp, ({ app }) => decide((state, context) => answering({}, remove(state, app, context)))),

    serve(startRun, (input) => decide((state, context) => beginRun(state, input, context))),
    serve(cancelRun, ({ id }) => decide((state, context) => answering({}, stopRun(state, id, context)))),
    serveLines(watchRun, async ({ id }, { signal }) => {
      await decide((state) => (runs.get(state, id) ? accept() : noSuchRun(id)));
      return untilEnded(
        watch(parts, signal, {
          matters: (change) => runs.owns(change) && change.key === id,
          look: (state) => runs.get(state, id),
        }),
      );
    }),

    serveLines(readLogs, (query, { signal }) => logStream(parts, query, signal)),
  ];
}
