import { isDeepStrictEqual } from 'node:util';
import { applyApp, getApp, type ManifestInput, planApp, removeApp } from '../api/apps/apps.js';
import type { AppStatus } from '../api/apps/status.js';
import { planResources, type ResourcePlan, versionsIn } from '../api/resources.js';
import { describeFaults } from '../manifest/faults.js';
import type { Manifest } from '../manifest/manifest.js';
import { AttributeError, type ConfigOf, field, UNKNOWN } from '../plugin/index.js';
import { hasUnknown } from '../plugin/values/value.js';
import { alreadyExists, type Connection, resource, unlessMissing } from './connection.js';
import { awaitRollout } from './rollout.js';
import type { Sources } from './tools.js';

const FILE = 'manifest';
/** Stands in the state for the text of an imported app's manifest, which the server does not keep. */
const IMPORTED = '# imported';

const schema = {
  manifest: field.string({ required: true, description: 'The text of a skep.yaml.' }),
  folder: field.string({ default: '.', description: 'What its source folders are relative to.' }),
  app: field.string({ description: "Replaces the manifest's app." }),
  environment: field.string({ description: "One of the manifest's environments." }),
  vars: field.map(field.string(), { description: "Values for the manifest's vars." }),
  destroy_resources: field.bool({
    default: false,
    description: "Lets an update replace or delete the app's resources.",
  }),
  name: field.string({ computed: true, stable: true }),
  revision: field.number({ computed: true, description: 'The live revision.' }),
  instances: field.map(field.number(), {
    computed: true,
    description: 'How many each service is to have, unless skep decides that.',
  }),
};

type Config = ConfigOf<typeof schema>;
type Observed = { revision: number; instances: Record<string, number> };

async function read({ manifest, app, environment, vars }: Config): Promise<Manifest> {
  // Another resource may have yet to write an env_file, and only names and numbers are wanted here.
  const options = { app, environment, vars, openEnvFile: () => ({ content: '' }) };
  const reading = (await import('../manifest/read.js')).readManifest(manifest, options);
  if (reading.ok) return reading.manifest;
  throw new AttributeError('manifest', describeFaults(FILE, reading.faults));
}

function observed({ revision = 0, services }: AppStatus): Observed {
  // A service that is on its way out is still listed.
  const kept = services
    .filter(({ desired, stopping }) => desired > 0 || stopping === 0)
    // A number that skep changes by itself would show as drift, and could differ from the plan.
    .filter(({ perCell, autoscale }) => !perCell && !autoscale);
  return { revision, instances: Object.fromEntries(kept.map(({ name, desired }) => [name, desired])) };
}

function inputOf({ manifest, app, environment, vars }: Config, { hashes, envFiles, secrets }: Sources): ManifestInput {
  return { manifest, file: FILE, app, environment, vars, sources: hashes, envFiles, secrets };
}

async function resourcePlanOf(
  { api }: Connection,
  input: ManifestInput,
  signal: AbortSignal,
): Promise<ResourcePlan | { failure: string }> {
  for await (const answer of api.lines(planResources, input, { signal })) return answer;
  throw new Error('the server ended the plan without an answer');
}

/** A fault counts as a change, since another resource may yet fix it. The apply reports what is left. */
async function wouldChange(client: Connection, config: Config, signal: AbortSignal): Promise<boolean> {
  const sources = await client.tools.packSources(config).catch(() => undefined);
  if (!sources) return true;
  const input = inputOf(config, sources);
  const { changes, obstacles } = await client.api.call(planApp, input, { signal });
  if (obstacles.length > 0 || changes.some(({ change }) => change !== 'unchanged')) return true;
  const resources = await resourcePlanOf(client, input, signal);
  return 'failure' in resources || resources.changes.some(({ action }) => action !== 'none');
}

async function deploy(
  client: Connection,
  config: Config,
  signal: AbortSignal,
  onBegun?: () => void,
): Promise<Observed> {
  const { api, tools } = client;
  const sources = await tools.packSources(config);
  const input = inputOf(config, sources);
  const resources = await resourcePlanOf(client, input, signal);
  if ('failure' in resources) throw new AttributeError('manifest', resources.failure);
  const lost = resources.changes.filter(({ action }) => action === 'replace' || action === 'delete');
  if (lost.length > 0 && !config.destroy_resources) {
    const what = lost.map(({ action, name }) => `${action} ${name}`).join(', ');
    throw new AttributeError('destroy_resources', `this would ${what}; to allow that, set destroy_resources = true`);
  }
  await sources.upload(api);
  const applied = await api.call(applyApp, {
    ...input,
    resources: { confirmed: lost.map(({ name }) => name), settled: resources.settled, versions: versionsIn(resources) },
  });
  onBegun?.();
  await awaitRollout(client, applied, { signal });
  return observed(await api.call(getApp, { app: applied.app, instances: 0 }));
}

export const appResource = resource({
  schema,

  async plan(change, context) {
    const { prior, planned } = change;
    const given = ({ manifest, folder, app, environment, vars }: typeof planned): unknown[] => [
      manifest,
      folder,
      app,
      environment,
      vars ?? {},
    ];
    if (hasUnknown(given(planned))) return {};
    const config = planned as Config;
    const { app: name, services } = await read(config);
    const instances = Object.fromEntries(
      services
        .filter(({ spec, autoscale }) => !spec.perCell && !autoscale)
        .map((service) => [service.name, service.instances]),
    );
    if (name !== prior?.name) {
      change.replace('name');
      return { name, instances };
    }
    const isImported = prior.manifest === IMPORTED;
    const isEdited = !isImported && !isDeepStrictEqual(given(prior), given(planned));
    if (isEdited || (await wouldChange(context.client, config, context.signal)))
      return { instances, revision: UNKNOWN } as const;
    // An update is applied with the planned values, so the stand-in may stay only if there is to be none.
    const settings = ({ folder, app, environment, vars, destroy_resources }: typeof planned): unknown[] => [
      folder,
      app,
      environment,
      vars,
      destroy_resources,
    ];
    return isImported && isDeepStrictEqual(settings(prior), settings(planned)) ? { manifest: IMPORTED } : {};
  },

  async create(config, { client, signal, save }) {
    const { app: name } = await read(config);
    const existing = await unlessMissing(client.api.call(getApp, { app: name, instances: 0 }));
    if (existing && existing.state !== 'removing') throw alreadyExists(`the app ${name}`, 'skep_app', name);
    return { id: name, name, ...(await deploy(client, config, signal, () => save({ id: name }))) };
  },

  async read({ id }, { client, signal }) {
    const status = await unlessMissing(client.api.call(getApp, { app: id, instances: 0 }, { signal }));
    return status && status.state !== 'removing' ? { name: id, ...observed(status) } : null;
  },

  update: (config, _prior, { client, signal }) => deploy(client, config, signal),

  async delete({ id }, { client: { api, tools } }) {
    if (await unlessMissing(api.call(removeApp, { app: id, deleteResources: true }))) await tools.awaitRemoval(api, id);
  },

  import: (id) => ({ id, manifest: IMPORTED }),
});
