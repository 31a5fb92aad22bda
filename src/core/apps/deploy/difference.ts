// How a revision differs from the live one. It names what changed, and shows no value that could be a secret.
import type { FieldChange, WorkChange } from '../../../api/apps/apps.js';
import { type Job, same, type Service } from '../../../manifest/manifest.js';
import type { State } from '../../state/state.js';
import { type App, contentOf, goalOf, type Revision, revisionIn, type Values, valuesOf } from '../records.js';
import { valuesUsedBy } from '../values/values.js';

/** By the key that the manifest has for it. `text` is left out of what must not be shown. */
type Fields = Map<string, { value: unknown; text?: string }>;

const size = (mb: number): string => `${mb}MB`;
const duration = (ms: number): string => (ms % 1000 === 0 ? `${ms / 1000}s` : `${ms}ms`);

function fieldsOf(work: Partial<Service & Job>, secrets: Values): Fields {
  const { command, build, artifact, env = [], files = [], health, imageCredentials, ...spec } = work.spec ?? {};
  const fields: Fields = new Map();
  function add<Value>(key: string, value: Value | undefined, show?: (value: Value) => string): void {
    if (value !== undefined) fields.set(key, { value, text: show?.(value) });
  }
  const rest: Partial<Service['spec']> = spec;
  add('source', artifact, (sha256) => sha256.slice(0, 12));
  add('image', rest.image, String);
  add('image_credentials', imageCredentials);
  add('stack', rest.stack, String);
  add('build', build);
  add('command', command);
  add('instances', work.instances, String);
  add('memory', rest.memoryMb, size);
  add('disk', rest.diskMb, size);
  add('cpu_weight', rest.cpuWeight, String);
  add('user', rest.user, String);
  add('port', rest.port, String);
  add('health', health);
  add('stop.signal', rest.stopSignal, String);
  add('stop.timeout', rest.stopTimeoutMs, duration);
  add('egress', rest.egress, (rules) => rules.map(({ to }) => to).join(', ') || 'none');
  add('placement', rest.placement);
  add('routes', work.routes, (routes) =>
    routes.map((route) => ('tcp' in route ? `tcp ${route.tcp}` : route.host + (route.path ?? ''))).join(', '),
  );
  add('rollout', work.rollout);
  add('after', work.after, (names) => names.join(', '));
  add('schedule', work.schedule, ({ cron, timezone = 'UTC' }) => `${cron} (${timezone})`);
  add('overlap', work.overlap, String);
  add('timeout', work.timeoutMs, duration);
  add('retries', work.retries, String);
  for (const [name, path] of rest.volumes ?? []) add(`volumes.${name}`, path, String);
  for (const [name, value] of env) add(`env.${name}`, value);
  for (const [path, text] of files) add(`files.${path}`, text);
  for (const [reference, value] of Object.entries(valuesUsedBy(work.spec, secrets))) add(reference, value);
  return fields;
}

function fieldChanges(before: Fields, after: Fields): FieldChange[] {
  return [...new Set([...after.keys(), ...before.keys()])].flatMap((key): FieldChange[] => {
    const [was, is] = [before.get(key), after.get(key)];
    if (same(was?.value, is?.value)) return [];
    return [{ key, change: !was ? 'added' : is ? 'changed' : 'removed', before: was?.text, after: is?.text }];
  });
}

/** `secrets` are those that `content` is to have. */
export function differenceFromLive(state: State, app: App, content: Revision, secrets: Values): WorkChange[] {
  const revision = revisionIn(app, 'live');
  const live = contentOf(state, app, revision);
  const liveValues = revision ? valuesOf(state, app, revision.number) : {};
  const liveSecrets = Object.fromEntries(Object.entries(liveValues).filter(([reference]) => reference in secrets));
  const serving = app.lrps.filter(({ role }) => role === 'serving');
  const scaled = live.services.map((service) => ({ ...service, instances: goalOf(serving, service.name)?.instances }));

  function compare(
    kind: WorkChange['kind'],
    before: readonly (Job | Partial<Service>)[],
    after: readonly Job[],
  ): WorkChange[] {
    const old = new Map(before.map((work) => [work.name!, work]));
    const changes = after.map((work): WorkChange => {
      const [name, was] = [work.name, old.get(work.name)];
      old.delete(name);
      if (!was) return { kind, name, change: 'added', fields: fieldChanges(new Map(), fieldsOf(work, secrets)) };
      const fields = fieldChanges(fieldsOf(was, liveSecrets), fieldsOf(work, secrets));
      const isScaled = fields.every(({ key }) => key === 'instances');
      return { kind, name, change: fields.length === 0 ? 'unchanged' : isScaled ? 'scaled' : 'changed', fields };
    });
    return [...changes, ...[...old.keys()].map((name): WorkChange => ({ kind, name, change: 'removed', fields: [] }))];
  }
  return [...compare('service', scaled, content.services), ...compare('job', live.jobs, content.jobs)];
}
