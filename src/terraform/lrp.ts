import { isDeepStrictEqual } from 'node:util';
import { MAX_INSTANCES } from '../manifest/limits.js';
import { fromJSON } from '../model/json.js';
import { create } from '../model/messages.js';
import { routeValue } from '../model/route-values.js';
import type { DesiredLRP, ProtoRoutes } from '../model/schemas.js';
import { validate } from '../model/validate.js';
import { desiredLrpView } from '../model/views.js';
import { field } from '../plugin/index.js';
import { alreadyExists, isRefusal, resource, unlessMissing } from './connection.js';
import { Definitions } from './definitions.js';

const definitions = new Definitions('DesiredLRP', ['process_guid', 'domain', 'instances', 'routes', 'annotation']);

function definitionOf(lrp: DesiredLRP): DesiredLRP {
  const own = { processGuid: '', domain: '', instances: 0, annotation: '' };
  return { ...lrp, ...own, routes: undefined, modificationTag: undefined };
}

/** Today's BBS refuses an LRP without a metric tag. */
function withMetricTags(lrp: DesiredLRP, processGuid: string): DesiredLRP {
  if (Object.keys(lrp.metricTags).length > 0) return lrp;
  return { ...lrp, metricTags: { source_id: create('MetricTagValue', { static: lrp.metricsGuid || processGuid }) } };
}

function parseRoutes(text: string): ProtoRoutes | undefined {
  return fromJSON('DesiredLRP', `{"routes":${text}}`).routes;
}

function formatRoutes(routes: ProtoRoutes | undefined): string {
  return JSON.stringify(
    Object.fromEntries(Object.keys(routes?.routes ?? {}).map((key) => [key, routeValue(routes, key)])),
  );
}

function faultInRoutes(text: string): string | undefined {
  try {
    const value: unknown = JSON.parse(text);
    if (typeof value === 'object' && value !== null && !Array.isArray(value)) return undefined;
  } catch {
    // The same advice fits.
  }
  return 'must be a JSON object, with a key for each kind of router';
}

const sameJson = (one: string, other: string): boolean => isDeepStrictEqual(JSON.parse(one), JSON.parse(other));

function lrpOf(
  config: Record<'process_guid' | 'domain' | 'routes' | 'annotation' | 'definition', string> & { instances: number },
): DesiredLRP {
  const { process_guid: processGuid, domain, instances, routes, annotation, definition } = config;
  const lrp = withMetricTags(definitions.parse(definition), processGuid);
  return { ...lrp, processGuid, domain, instances, annotation, routes: parseRoutes(routes) };
}

export const lrpResource = resource({
  schema: {
    process_guid: field.string({ required: true, replace: true }),
    domain: field.string({ required: true, replace: true }),
    instances: field.number({
      default: 1,
      validate: (count) =>
        Number.isInteger(count) && count >= 0 && count <= MAX_INSTANCES
          ? undefined
          : `must be a whole number from 0 to ${MAX_INSTANCES}`,
    }),
    routes: field.string({ default: '{}', validate: faultInRoutes, description: 'A JSON object.' }),
    annotation: field.string({ default: '' }),
    definition: field.string({
      required: true,
      replace: true,
      validate: (text) => definitions.faultIn(text),
      description: 'The other fields of the desired LRP, as BBS JSON.',
    }),
    fingerprint: field.string({ computed: true, stable: true, description: "Of the server's copy of the definition." }),
  },

  // A replacement deletes first, so what the server would refuse has to be found before.
  validate(config) {
    const error = validate('DesiredLRP', lrpOf(config));
    if (error) throw error;
  },

  plan({ prior, planned: { definition, routes } }) {
    if (!prior) return {};
    const isSame = definitions.same(prior.definition, definition, (lrp) =>
      desiredLrpView(withMetricTags(lrp, prior.id), 'r3'),
    );
    return {
      ...(isSame && { definition: prior.definition }),
      ...(typeof routes === 'string' && sameJson(routes, prior.routes) && { routes: prior.routes }),
    };
  },

  async create(config, { client, signal, save }) {
    const id = config.process_guid;
    await client.bbs.desireLrp(lrpOf(config)).catch((error: unknown) => {
      throw isRefusal(error, 'ResourceExists') ? alreadyExists(`the LRP ${id}`, 'skep_lrp', id) : error;
    });
    save({ id });
    return { id, fingerprint: definitions.fingerprint(definitionOf(await client.bbs.desiredLrp(id, { signal }))) };
  },

  async read(state, { client, signal }) {
    const lrp = await unlessMissing(client.bbs.desiredLrp(state.id, { signal }));
    if (!lrp) return null;
    const [definition, routes] = [definitionOf(lrp), formatRoutes(lrp.routes)];
    const fingerprint = definitions.fingerprint(definition);
    return {
      process_guid: lrp.processGuid,
      domain: lrp.domain,
      instances: lrp.instances,
      annotation: lrp.annotation,
      routes: sameJson(routes, state.routes) ? state.routes : routes,
      definition: fingerprint === state.fingerprint ? state.definition : definitions.format(definition),
      fingerprint,
    };
  },

  update: ({ id, instances, routes, annotation }, _prior, { client }) =>
    client.bbs.updateDesiredLrp(id, { instances, annotation, routes: parseRoutes(routes) }),
  delete: ({ id }, { client }) => unlessMissing(client.bbs.removeDesiredLrp(id)),
  import: (id) => ({ id }),
});
