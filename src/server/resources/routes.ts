import type * as z from 'zod';
import {
  followResources,
  forgetResource,
  listResources,
  planResources,
  type ResourceProgress,
} from '../../api/resources.js';
import { resourceDeploys, resourcesOf, statusOf } from '../../core/apps/resources/records.js';
import { forget } from '../../core/apps/resources/steps.js';
import { answering } from '../../core/decision.js';
import { NO_DECLARATIONS } from '../../manifest/declarations.js';
import { describeFaults } from '../../manifest/faults.js';
import { onChange } from '../apps/watch.js';
import { serve, serveLines } from '../http/endpoints.js';
import { HttpError, valueOf } from '../http/http-error.js';
import type { Route } from '../http/route.js';
import type { ServerParts } from '../parts.js';
import { Journals } from './journal.js';
import type { PluginOptions } from './plugin-options.js';
import { ResourceWorker } from './worker.js';

const MAX_PLANS = 32;

type Parts = ServerParts & { plugins?: PluginOptions; journals: Journals };
type Planned = z.output<typeof planResources.output>;

async function* progressOf(
  parts: Parts,
  app: string,
  after: number,
  signal: AbortSignal,
): AsyncGenerator<ResourceProgress> {
  const { engine, journals } = parts;
  let wake = (): void => {};
  onChange(
    parts,
    signal,
    (change) => resourceDeploys.owns(change) && change.key === app,
    () => wake(),
  );
  journals.onLine(() => wake(), signal);
  signal.addEventListener('abort', () => wake(), { once: true });
  for (let id: string | undefined; !signal.aborted;) {
    const changed = new Promise<void>((resolve) => (wake = resolve));
    const deploy = await engine.read((state) => resourceDeploys.get(state, app));
    id ??= deploy?.id ?? '';
    for (const line of journals.after(id, after)) {
      yield line;
      after = line.position;
    }
    if (deploy?.id !== id) return yield { kind: 'ended' };
    if (deploy.state !== 'pending') return yield { kind: 'ended', failure: deploy.failure };
    await changed;
  }
}

/** Starts the worker, and gives the routes. */
export function serveResources(server: ServerParts, plugins: PluginOptions | undefined): Route[] {
  const { engine, logger, clock } = server;
  const parts: Parts = { ...server, plugins, journals: new Journals(Number(clock.nowNs() / 1000n)) };
  new ResourceWorker(parts);
  let plans = 0;

  async function* plan(input: z.output<typeof planResources.input>, signal: AbortSignal): AsyncGenerator<Planned> {
    const { file = 'skep.yaml', app, vars } = input;
    const reading = (await import('../../manifest/read.js')).readManifest(input.manifest, { app, vars });
    if (!reading.ok) return yield { failure: describeFaults(file, reading.faults) };
    const job = { app: reading.manifest.app, engine, plugins, logger, signal };
    const declarations = { ...(reading.manifest.resources ?? NO_DECLARATIONS), file };
    // An app without resources must not make the server load the plugin host.
    if (!reading.manifest.resources && (await engine.read((state) => resourcesOf(state, job.app))).length === 0) {
      return yield { changes: [] };
    }
    plans++;
    yield await import('./jobs.js').then((jobs) => jobs.plan(job, declarations)).finally(() => plans--);
  }

  return [
    serve(listResources, async ({ app }) => ({
      resources: await engine.read((state) => resourcesOf(state, app).map(statusOf)),
    })),
    serveLines(planResources, (input, { signal }) => {
      if (plans < MAX_PLANS) return Promise.resolve(plan(input, signal));
      throw new HttpError(429, 'ResourceConflict', `the server makes at most ${MAX_PLANS} plans at once; try again`);
    }),
    serveLines(followResources, ({ app, after = 0 }, { signal }) =>
      Promise.resolve(progressOf(parts, app, after, signal)),
    ),
    serve(forgetResource, async ({ app, name }) =>
      valueOf(await engine.execute((state) => answering({}, forget(state, app, name)))),
    ),
  ];
}
