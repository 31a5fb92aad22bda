// Resources as the first phase of a deploy. The server's worker calls the providers, and reports here.
import type { ResourceConsent } from '../../../api/resources.js';
import { type Declarations, NO_DECLARATIONS, parseReference } from '../../../manifest/declarations.js';
import { referencesIn } from '../../../manifest/late-values.js';
import { accept, type Change, type Context, type Decision, refuse, together } from '../../decision.js';
import type { State } from '../../state/state.js';
import { apps, type Revision, revisionIn } from '../records.js';
import { secretValue } from '../secrets/secrets.js';
import {
  isChanging,
  mayExist,
  resourceDeploys,
  resourceKey,
  type ResourceRecord,
  resources,
  resourcesOf,
} from './records.js';
import { recordResource } from './steps.js';

/** What a deploy asks of the providers. One without it, such as a rollback, takes the resources as they are. */
export interface ResourceRequest extends ResourceConsent {
  readonly declarations: Declarations;
}

/** Differs once any of the records has changed. */
export function stampOf(records: readonly ResourceRecord[]): string {
  return records.map(({ name, since, stage }) => `${name} ${stage} ${since}`).join();
}

function isDeclared({ resources: declared }: Declarations, { name }: ResourceRecord): boolean {
  return declared.some((resource) => resource.name === name);
}

/** Those that this manifest leaves out, and whose delete is not yet on its way. */
export function toBeDeleted(records: readonly ResourceRecord[], declarations: Declarations): ResourceRecord[] {
  return records.filter(
    (record) => !isDeclared(declarations, record) && !record.unwanted?.due && record.stage !== 'deleting',
  );
}

export function markUnwanted(state: State, record: ResourceRecord): Change {
  return resources.put(state, resourceKey(record.app, record.name), { ...record, unwanted: { due: true } });
}

export function needsProviders(state: State, app: string, request: ResourceRequest | undefined): boolean {
  if (!request) return false;
  const { declarations, settled } = request;
  const records = resourcesOf(state, app);
  if (toBeDeleted(records, declarations).length > 0) return true;
  const isBusy = resourceDeploys.get(state, app)?.state === 'pending';
  return declarations.resources.length > 0 && (isBusy || settled === undefined || settled !== stampOf(records));
}

export function beginResources(
  state: State,
  app: string,
  request: ResourceRequest | undefined,
  context: Context,
): Decision {
  const last = resourceDeploys.get(state, app);
  if (!request)
    return accept(last ? [resourceDeploys.put(state, app, { ...last, id: context.newGuid(), state: 'done' })] : []);
  const { declarations, confirmed = [], versions } = request;
  const records = resourcesOf(state, app);
  const leaving = toBeDeleted(records, declarations);
  const refused = leaving.filter((record) => mayExist(record) && !record.unwanted && !confirmed.includes(record.name));
  if (refused.length > 0) {
    const names = refused.map(({ name }) => name).join(', ');
    return refuse(
      'ResourceConflict',
      `this would delete ${names}, which was not confirmed: see skep plan, then apply with --yes`,
    );
  }
  const back = records.filter((record) => record.unwanted && isDeclared(declarations, record));
  const progress = needsProviders(state, app, request) ? 'pending' : 'done';
  const isWorthKeeping = declarations.resources.length > 0 || progress === 'pending';
  const deploy = isWorthKeeping
    ? ({ id: context.newGuid(), declarations, confirmed, versions, state: progress } as const)
    : undefined;
  return accept([
    ...leaving.map((record) => markUnwanted(state, record)),
    ...back.map(({ unwanted, ...record }) => resources.put(state, resourceKey(app, record.name), record)),
    ...((deploy ?? last) ? [resourceDeploys.put(state, app, deploy)] : []),
  ]);
}

/** A new secret goes to the providers that use it. Nobody is there to confirm more than an apply in progress did. */
export function afterSecretChange(
  state: State,
  app: string,
  content: Revision,
  references: readonly string[],
): ResourceRequest | undefined {
  const last = resourceDeploys.get(state, app);
  if (last?.state === 'pending')
    return { declarations: last.declarations, confirmed: [...last.confirmed], versions: last.versions };
  // If no revision is live, the resources may never have been made.
  const isLive = revisionIn(apps.get(state, app)!, 'live') !== undefined;
  const isUsed = referencesIn(content.resources).some((reference) => references.includes(reference));
  if (!content.resources || (isLive && !isUsed)) return undefined;
  const { file, lines } = last?.declarations ?? NO_DECLARATIONS;
  return { declarations: { ...content.resources, file, lines } };
}

/** For each reference in the declarations that is not to a resource: its value, or why it has none. */
export function otherValuesFor(
  state: State,
  app: string,
  declarations: Declarations,
): Map<string, { value: string } | { fault: string }> {
  function look(reference: string): { value: string } | { fault: string } {
    const [, name] = /^secrets\.(.*)/.exec(reference) ?? [];
    if (name === undefined) return { fault: 'a resource is made before any service runs, so it cannot refer to one' };
    const value = secretValue(state, app, name);
    return value === undefined
      ? { fault: `the secret ${name} is not set. Set it with: skep secret set ${app}/${name}` }
      : { value };
  }
  const references = referencesIn(declarations).filter((reference) => !parseReference(reference));
  return new Map(references.map((reference) => [reference, look(reference)]));
}

export function endDeploy(state: State, app: string, id: string, failure: string | undefined): Decision {
  const deploy = resourceDeploys.get(state, app);
  if (deploy?.id !== id || deploy.state !== 'pending') return accept();
  return accept([
    resourceDeploys.put(state, app, { ...deploy, state: failure === undefined ? 'done' : 'failed', failure }),
  ]);
}

/** For a state that has just been loaded. A deploy that was between two steps goes on, and any other fails. */
export function flagInterrupted(state: State, context: Context): Decision {
  const interrupted = [...resources.all(state).values()].filter(isChanging);
  const flagged = interrupted.map((record) => {
    const problem = `the server stopped while ${record.stage} it`;
    return recordResource(state, { ...record, stage: 'interrupted', problem }, context);
  });
  const failed = [...resourceDeploys.all(state)].flatMap(([app, deploy]) => {
    const names = interrupted.filter((record) => record.app === app).map(({ name }) => name);
    if (deploy.state !== 'pending' || names.length === 0) return [];
    const failure = `the server stopped while changing ${names.join(', ')}. Look for leftovers, then apply again.`;
    return resourceDeploys.put(state, app, { ...deploy, state: 'failed', failure });
  });
  return together([...flagged, accept(failed)]);
}
