import type * as z from 'zod';
import {
  followResources,
  forgetResource,
  listResources,
  planResources,
  type ResourceProgress,
} from '../../api/resources.js';
import { appNamed } from '../../api/scope.js';
import { permitSubjects } from '../../core/access/subjects.js';
import { resourceDeploys, resourceKey, resources, resourcesOf, statusOf } from '../../core/apps/resources/records.js';
import { forget } from '../../core/apps/resources/steps.js';
import { lacksForResources, unlessLacking } from '../../core/apps/rights/revisions.js';
import { together } from '../../core/decision.js';
import { askedBy } from '../../core/notes.js';
import { NO_DECLARATIONS } from '../../manifest/declarations.js';
import { describeFaults } from '../../manifest/faults.js';
import { type Caller, serve, serveLines } from '../http/endpoints.js';
import { HttpError, valueOf } from '../http/http-error.js';
import type { Route } from '../http/route.js';
import type { ServerParts } from '../parts.js';
import { ProviderPackages } from '../providers/packages.js';
import { commitsWith, readOnWake } from '../wake-ups.js';
import { Journals } from './journal.js';
import type { PluginOptions } from './plugin-options.js';
import { Turns } from './turns.js';
import { ResourceWorker } from './worker.js';

/** Those that wait for their turn included. */
const MAX_PLANS = 32;
/** A large provider takes several hundred MB for as long as its plan lasts. */
const [PLANS_AT_ONCE, PLAN_PATIENCE_MS] = [3, 15_000];

type Parts = ServerParts & { plugins?: PluginOptions; packages?: ProviderPackages; journals: Journals };
type Planned = z.output<typeof planResources.output>;

async function* progressOf(
  parts: Parts,
  app: string,
  after: number,
  signal: AbortSignal,
): AsyncGenerator<ResourceProgress> {
  const { engine, journals } = parts;
  const commits = commitsWith(engine, (change) => resourceDeploys.owns(change) && change.key === app);
  const deploys = readOnWake(signal, [commits, (wake) => journals.onLine(wake)], () =>
    engine.read((state) => resourceDeploys.get(state, app)),
  );
  let id: string | undefined;
  for await (const deploy of deploys) {
    id ??= deploy?.id ?? '';
    for (const line of journals.after(id, after)) {
      yield line;
      after = line.position;
    }
    if (deploy?.id !== id) return yield { kind: 'ended' };
    if (deploy.state !== 'pending') return yield { kind: 'ended', failure: deploy.failure };
  }
}

/** Starts the worker, and gives the routes. */
export function serveResources(
  server: ServerParts,
  plugins: PluginOptions | undefined,
  beforeStop?: (work: () => Promise<unknown>) => void,
): Route[] {
  const { engine, logger, clock } = server;
  const packages = plugins?.packageFolder ? new ProviderPackages(plugins.packageFolder, engine, logger) : undefined;
  const parts: Parts = { ...server, plugins, packages, journals: new Journals(Number(clock.nowNs() / 1000n)) };
  const worker = new ResourceWorker(parts);
  beforeStop?.(() => worker.stop());
  const turns = new Turns(PLANS_AT_ONCE, PLAN_PATIENCE_MS);
  let plans = 0;

  async function* plan(
    input: z.output<typeof planResources.input>,
    { identity, signal }: Caller,
  ): AsyncGenerator<Planned> {
    const { file = 'skep.yaml', app, vars, environment } = input;
    // Variables from files never reach a resource.
    const options = { app, vars, environment, openEnvFile: () => ({ content: '' }) };
    const reading = (await import('../../manifest/read.js')).readManifest(input.manifest, options);
    if (!reading.ok) return yield { failure: describeFaults(file, reading.faults) };
    const job = { app: reading.manifest.app, engine, plugins, packages, logger, signal };
    const permitted = await engine.read((state) =>
      together([
        permitSubjects(state, identity, [appNamed(job.app)]),
        unlessLacking(lacksForResources(state, identity, job.app, reading.manifest.resources !== undefined)),
      ]),
    );
    if (!permitted.ok) return yield { failure: permitted.error.message };
    const declarations = { ...(reading.manifest.resources ?? NO_DECLARATIONS), file };
    // An app without resources must not make the server load the plugin host.
    if (!reading.manifest.resources && (await engine.read((state) => resourcesOf(state, job.app))).length === 0) {
      return yield { changes: [] };
    }
    plans++;
    yield await turns
      .take(signal, async () => (await import('./jobs.js')).plan(job, declarations, input))
      .finally(() => plans--);
  }

  return [
    serve(listResources, async ({ app }) => ({
      resources: await engine.read((state) => resourcesOf(state, app).map(statusOf)),
    })),
    serveLines(planResources, (input, caller) => {
      if (plans < MAX_PLANS) return Promise.resolve(plan(input, caller));
      throw new HttpError(429, 'ResourceConflict', `${MAX_PLANS} plans are under way or waiting; try again`);
    }),
    serveLines(followResources, ({ app, after = 0 }, { signal }) =>
      Promise.resolve(progressOf(parts, app, after, signal)),
    ),
    serve(forgetResource, async ({ app, name }, { identity }) => {
      const decide = askedBy(identity, (state) =>
        together([unlessLacking(lacksForResources(state, identity, app)), forget(state, app, name)]),
      );
      const record = await engine.read((state) => resources.get(state, resourceKey(app, name)));
      valueOf(await engine.execute(decide));
      if (record?.stage === 'deleting') worker.stopDeleting(app);
      return {};
    }),
  ];
}
