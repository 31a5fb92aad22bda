// How a revision differs from the live one. It names what changed, and shows no value that could be a secret.
import type { FieldChange, WorkChange } from '../../../api/apps/apps.js';
import { type Job, same, type Service } from '../../../manifest/manifest.js';
import type { State } from '../../state/state.js';
import { type App, contentOf, goalOf, type Revision, revisionIn, type Values, valuesOf } from '../records.js';
import { valuesUsedBy } from '../values/values.js';
import { type Field, fieldsOf } from './manifest-keys.js';

type Fields = Map<string, Field>;

/** The keys of a service or job, and the secrets that it refers to. */
function comparedIn(work: Partial<Service & Job>, secrets: Values): Fields {
  const used = Object.entries(valuesUsedBy(work.spec, secrets)).map(([key, value]) => ({ key, value }));
  return new Map([...fieldsOf(work), ...used].map((field) => [field.key, field]));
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
      if (!was) return { kind, name, change: 'added', fields: fieldChanges(new Map(), comparedIn(work, secrets)) };
      const fields = fieldChanges(comparedIn(was, liveSecrets), comparedIn(work, secrets));
      const isScaled = fields.every(({ key }) => key === 'instances');
      return { kind, name, change: fields.length === 0 ? 'unchanged' : isScaled ? 'scaled' : 'changed', fields };
    });
    return [...changes, ...[...old.keys()].map((name): WorkChange => ({ kind, name, change: 'removed', fields: [] }))];
  }
  return [...compare('service', scaled, content.services), ...compare('job', live.jobs, content.jobs)];
}
