// How a revision differs from the live one. It names what changed, and shows no value that could be a secret.
import type { FieldChange, WorkChange } from '../../../api/apps/apps.js';
import { shortDigest } from '../../../api/images.js';
import { type Job, same, type Service } from '../../../manifest/manifest.js';
import type { State } from '../../state/state.js';
import { pinsFor } from '../images/pinning.js';
import { digestIn, type Pin, pinIn, pinsOf } from '../images/pins.js';
import { type App, apps, contentOf, goalOf, revisionIn, type Values, valuesOf } from '../records.js';
import { valuesUsedBy } from '../values/values.js';
import { type Field, fieldsOf } from './manifest-keys.js';
import type { DeployRequest } from './request.js';

type Fields = Map<string, Field>;

/** The keys of a service or job, the digest of its image, and the secrets that it refers to. */
function comparedIn(work: Partial<Service & Job>, secrets: Values, digest: string | undefined): Fields {
  const pinned = digest === undefined ? [] : [{ key: 'digest', value: digest, text: shortDigest(digest) }];
  const used = Object.entries(valuesUsedBy(work.spec, secrets)).map(([key, value]) => ({ key, value }));
  return new Map([...fieldsOf(work), ...pinned, ...used].map((field) => [field.key, field]));
}

function fieldChanges(before: Fields, after: Fields): FieldChange[] {
  return [...new Set([...after.keys(), ...before.keys()])].flatMap((key): FieldChange[] => {
    const [was, is] = [before.get(key), after.get(key)];
    if (same(was?.value, is?.value)) return [];
    return [{ key, change: !was ? 'added' : is ? 'changed' : 'removed', before: was?.text, after: is?.text }];
  });
}

export function differenceFromLive(state: State, app: App, request: DeployRequest): WorkChange[] {
  const { content, secrets } = request;
  const revision = revisionIn(app, 'live');
  const [livePins, pins] = [pinsOf(state, app.name, revision?.number), pinsFor(state, app, request)];
  const live = contentOf(state, app, revision);
  const liveValues = revision ? valuesOf(state, app, revision.number) : {};
  const liveSecrets = Object.fromEntries(Object.entries(liveValues).filter(([reference]) => reference in secrets));
  const serving = app.lrps.filter(({ role }) => role === 'serving');
  const resumes = (name: string): boolean =>
    Boolean(apps.get(state, app.name)?.scaledByHand?.includes(name)) && !app.scaledByHand?.includes(name);
  const scaled = live.services.map((service) => ({
    ...service,
    instances: goalOf(serving, service.name)?.instances,
    autoscale: resumes(service.name) ? undefined : service.autoscale,
  }));

  function compare(
    kind: WorkChange['kind'],
    before: readonly (Job | Partial<Service>)[],
    after: readonly Job[],
  ): WorkChange[] {
    const old = new Map(before.map((work) => [work.name!, work]));
    const changes = after.map((work): WorkChange => {
      const [name, was] = [work.name, old.get(work.name)];
      old.delete(name);
      // A digest that has not been looked up yet is left out of the comparison.
      const digestFrom = (known: readonly Pin[]): string | undefined =>
        pinIn(pins, name)?.lookUp ? undefined : digestIn(known, name);
      const wanted = comparedIn(work, secrets, digestFrom(pins));
      if (!was) return { kind, name, change: 'added', fields: fieldChanges(new Map(), wanted) };
      const fields = fieldChanges(comparedIn(was, liveSecrets, digestFrom(livePins)), wanted);
      const isScaled = fields.every(({ key }) => key === 'instances') && was.spec?.perCell === work.spec.perCell;
      return { kind, name, change: fields.length === 0 ? 'unchanged' : isScaled ? 'scaled' : 'changed', fields };
    });
    return [...changes, ...[...old.keys()].map((name): WorkChange => ({ kind, name, change: 'removed', fields: [] }))];
  }
  return [...compare('service', scaled, content.services), ...compare('job', live.jobs, content.jobs)];
}
