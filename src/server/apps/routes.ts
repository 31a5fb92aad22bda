import {
  applyApp,
  getApp,
  listApps,
  planApp,
  removeApp,
  restartApp,
  rollBackApp,
  scaleService,
  watchApp,
} from '../../api/apps/apps.js';
import { readLogs } from '../../api/apps/logs.js';
import { cancelRun, listRuns, type Run, startRun, watchRun } from '../../api/apps/runs.js';
import { deleteSecret, getSecrets, importSecrets, putSecret } from '../../api/apps/secrets.js';
import type { AppStatus } from '../../api/apps/status.js';
import { appNamed } from '../../api/scope.js';
import { applyManifest } from '../../core/apps/deploy/apply.js';
import { restart, rollBack } from '../../core/apps/deploy/redeploy.js';
import { removeWithResources } from '../../core/apps/deploy/remove.js';
import { scale } from '../../core/apps/deploy/scale.js';
import { type NewSecret, removeSecret, setSecret, setSecrets } from '../../core/apps/deploy/secret-changes.js';
import { beginRun, noSuchRun, publicRun, runsOf, stopRun } from '../../core/apps/jobs/runs.js';
import { apps, runs } from '../../core/apps/records.js';
import { noSuchApp } from '../../core/apps/refusals.js';
import { holdsCertificateAndKey } from '../../core/apps/secrets/certificates.js';
import { listSecrets } from '../../core/apps/secrets/secrets.js';
import { appTouchedBy } from '../../core/apps/views/changed-app.js';
import { planManifest } from '../../core/apps/views/plan.js';
import { statusOf } from '../../core/apps/views/status.js';
import { links } from '../../core/cells/cells.js';
import { retryingOrders } from '../../core/certificates/orders.js';
import { hostCertificates } from '../../core/certificates/records.js';
import { accept, answering, type Decide } from '../../core/decision.js';
import { askedBy } from '../../core/notes.js';
import type { State } from '../../core/state/state.js';
import { onlySeen, seesApp } from '../../core/viewer.js';
import { factsOf } from '../certificates/facts.js';
import { serve, serveLines } from '../http/endpoints.js';
import { valueOf } from '../http/http-error.js';
import type { Identity, Route } from '../http/route.js';
import { permit, permitFilter } from '../identity/permit.js';
import type { ServerParts } from '../parts.js';
import { artifactRoutes } from './artifacts.js';
import { askAhead } from './image-look-ups.js';
import { logStream } from './logs.js';
import { manifestFrom } from './manifest.js';
import { watch } from './watch.js';

const DEFAULT_LISTED_INSTANCES = 100;
const DEFAULT_LISTED_RUNS = 200;
/** How long a plan and an apply wait for registries. A client gives up after 30 s of silence. */
const [PLAN_PATIENCE_MS, APPLY_PATIENCE_MS] = [20_000, 5000];

function newSecret(name: string, value: string): NewSecret {
  return { name, value, facts: holdsCertificateAndKey(value) ? factsOf({ cert: value, key: value }) : undefined };
}

function newSecrets(values: Record<string, string> = {}): NewSecret[] {
  return Object.entries(values).map(([name, value]) => newSecret(name, value));
}

function findStatus(state: State, name: string, instances = DEFAULT_LISTED_INSTANCES): AppStatus | undefined {
  const app = apps.get(state, name);
  return app && statusOf(state, app, instances);
}

function allStatuses(state: State, identity: Identity): AppStatus[] {
  return [...apps.all(state).keys()]
    .filter((name) => seesApp(identity, name))
    .sort()
    .map((name) => statusOf(state, apps.get(state, name)!, 0));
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
  // What a deploy waits for may be in any document.
  const isDeploying = (app: string): boolean => engine.isServing && apps.get(engine.peek(), app)?.deploy !== undefined;
  const decideAs = <Value>(identity: Identity, decision: Decide<Value>): Promise<Value> =>
    decide(askedBy(identity, decision));
  return [
    ...artifactRoutes(parts),
    serve(planApp, async (input, { identity }) => {
      const manifest = await manifestFrom(input);
      await permit(engine, identity, [appNamed(manifest.app)]);
      const images = {
        pull: input.pull,
        answers: await askAhead(parts, identity, manifest, input.pull, PLAN_PATIENCE_MS),
      };
      const secrets = newSecrets(input.secrets);
      return decideAs(identity, (state, context) =>
        answering(planManifest(state, manifest, context, images, secrets), accept()),
      );
    }),
    serve(applyApp, async (input, { identity }) => {
      const manifest = await manifestFrom(input);
      await permit(engine, identity, [appNamed(manifest.app)]);
      const asked = await askAhead(parts, identity, manifest, input.pull, APPLY_PATIENCE_MS);
      // The deploy asks again about the others, and is more patient.
      const images = { pull: input.pull, answers: new Map([...asked].filter(([, answer]) => !('fault' in answer))) };
      const options = { consent: input.resources, images, secrets: newSecrets(input.secrets) };
      return decideAs(identity, (state, context) =>
        retryingOrders(state, applyManifest(state, manifest, context, identity.name, options), manifest.app),
      );
    }),
    serve(listApps, async (_, { identity }) => ({ apps: await engine.read((state) => allStatuses(state, identity)) })),
    serve(getApp, ({ app, instances }) =>
      decide((state) => {
        const status = findStatus(state, app, instances);
        return status ? answering(status, accept()) : noSuchApp(state, app);
      }),
    ),
    serveLines(watchApp, async ({ app, instances }, { signal }) => {
      await decide((state) => (apps.get(state, app) ? accept() : noSuchApp(state, app)));
      return watch(parts, signal, {
        matters: (change) =>
          appTouchedBy(change) === app ||
          links.owns(change) ||
          hostCertificates.owns(change) ||
          (change.kind === 'document' && isDeploying(app)),
        look: (state) => findStatus(state, app, instances),
      });
    }),
    serve(scaleService, (input, { identity }) => decideAs(identity, (state, context) => scale(state, input, context))),
    serve(rollBackApp, (input, { identity }) =>
      decideAs(identity, (state, context) => rollBack(state, { ...input, by: identity.name }, context)),
    ),
    serve(restartApp, (input, { identity }) =>
      decideAs(identity, (state, context) => restart(state, { ...input, by: identity.name }, context)),
    ),
    serve(removeApp, (input, { identity }) =>
      decideAs(identity, (state, context) => answering({}, removeWithResources(state, input, context))),
    ),

    serve(putSecret, ({ app, name, value }, { identity }) => {
      const secret = { ...newSecret(name, value), app, by: identity.name };
      return decideAs(identity, (state, context) => setSecret(state, secret, context));
    }),
    serve(importSecrets, ({ app, values }, { identity }) => {
      const given = newSecrets(values);
      return decideAs(identity, (state, context) => setSecrets(state, { app, given, by: identity.name }, context));
    }),
    serve(getSecrets, async ({ app }, { identity }) => {
      await permitFilter(engine, identity, app);
      return { secrets: onlySeen(identity, await engine.read((state) => listSecrets(state, app))) };
    }),
    serve(deleteSecret, (input, { identity }) =>
      decideAs(identity, (state) => answering({}, removeSecret(state, input))),
    ),

    serve(startRun, (input, { identity }) =>
      decideAs(identity, (state, context) => beginRun(state, { ...input, by: identity.name }, context)),
    ),
    serve(cancelRun, ({ id }, { identity }) =>
      decideAs(identity, (state, context) => answering({}, stopRun(state, id, context))),
    ),
    serve(listRuns, ({ app: appName, name, limit = DEFAULT_LISTED_RUNS }) =>
      decide((state) => {
        const app = apps.get(state, appName);
        return app ? answering({ runs: runsOf(state, app, name, limit) }, accept()) : noSuchApp(state, appName);
      }),
    ),
    serveLines(watchRun, async ({ id }, { signal }) => {
      await decide((state) => (runs.get(state, id) ? accept() : noSuchRun(id)));
      return untilEnded(
        watch(parts, signal, {
          matters: (change) => runs.owns(change) && change.key === id,
          look: (state) => runs.get(state, id),
        }),
      );
    }),

    serveLines(readLogs, (query, caller) => logStream(parts, query, caller)),
  ];
}
