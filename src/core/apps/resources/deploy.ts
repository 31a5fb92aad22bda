// Resources as the first phase of a deploy. The server's worker calls the providers, and reports here.
import type { ResourceConsent } from '../../../api/resources.js';
import { type Declarations, NO_DECLARATIONS, parseReference, type Resource } from '../../../manifest/declarations.js';
import { referencesIn } from '../../../manifest/late-values.js';
import { same } from '../../../manifest/manifest.js';
import { accept, type Change, type Context, type Decision, refuse, together } from '../../decision.js';
import type { State } from '../../state/state.js';
import { apps, type Revision, revisionIn } from '../records.js';
import { describeUnset, secretValue } from '../secrets/secrets.js';
import { movesFor, recordCalled } from './moves.js';
import { protectionOf } from './protection.js';
import {
  isChanging,
  type ResourceDeploy,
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
  /** A changed secret began this deploy. Nobody has confirmed anything, so it deletes and stops nothing. */
  readonly isForSecret?: true;
  /** It has the manifest of the deploy in progress, so it stops none of that one's changes. */
  readonly isRepeated?: true;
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
  const moves = movesFor(records, declarations);
  return records.filter(
    (record) =>
      !isDeclared(declarations, record) &&
      !moves.has(record.name) &&
      !record.unwanted?.due &&
      record.stage !== 'deleting',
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

/** Whether the providers are at work on a deploy that has all the consent, and the versions, that this request brings. */
export function isUnderWay(state: State, app: string, request: ResourceRequest): boolean {
  const deploy = resourceDeploys.get(state, app);
  const { declarations, confirmed = [], versions } = request;
  return (
    deploy?.state === 'pending' &&
    confirmed.every((name) => deploy.confirmed.includes(name)) &&
    (versions === undefined || same(versions, deploy.versions)) &&
    toBeDeleted(resourcesOf(state, app), declarations).length === 0
  );
}

/**
 * The record once a revision declares it, also by a rollback: its delete is called off, and a protection holds at once.
 */
function asDeclared(state: State, record: ResourceRecord, { protect }: Resource): Change[] {
  if (!record.unwanted && (record.protect || !protect)) return [];
  const after = { ...record, unwanted: undefined, protect: protect || record.protect };
  return [resources.put(state, resourceKey(record.app, record.name), after)];
}

function refusalToDelete(
  state: State,
  leaving: readonly ResourceRecord[],
  confirmed: readonly string[],
): string | undefined {
  const refused = leaving.filter((record) => mayExist(record) && !record.unwanted && !confirmed.includes(record.name));
  const names = refused.map(({ name }) => name).join(', ');
  return (
    protectionOf(state, leaving) ??
    (names ? `this would delete ${names}, which was not confirmed: see skep plan, then apply with --yes` : undefined)
  );
}

/** `revision` is what the new revision declares, which a rollback has although it asks nothing of the providers. */
export function beginResources(
  state: State,
  app: string,
  { request, revision }: { request?: ResourceRequest; revision?: Declarations },
  context: Context,
): Decision {
  const [last, records] = [resourceDeploys.get(state, app), resourcesOf(state, app)];
  if (!request) {
    return accept([
      ...(revision?.resources ?? []).flatMap((resource) => {
        const record = recordCalled(records, resource.name);
        return record ? asDeclared(state, record, resource) : [];
      }),
      ...(last ? [resourceDeploys.put(state, app, { ...last, id: context.newGuid(), state: 'done' })] : []),
    ]);
  }
  const { declarations, confirmed = [], versions, isForSecret, isRepeated } = request;
  const leaving = isForSecret ? [] : toBeDeleted(records, declarations);
  const refusal = refusalToDelete(state, leaving, confirmed);
  if (refusal) return refuse('ResourceConflict', refusal);

  const moves = movesFor(records, declarations);
  const declared = new Map(declarations.resources.map((resource) => [resource.name, resource]));
  const staying = records.filter(({ name }) => declared.has(moves.get(name) ?? name));
  const renewed = staying.flatMap((record) =>
    asDeclared(state, record, declared.get(moves.get(record.name) ?? record.name)!),
  );
  const beingMade = staying.filter((record) => record.stage === 'creating' || (isChanging(record) && record.planned));
  const halfMade = [
    ...(last?.state === 'pending' ? (last.halfMade ?? []) : []),
    ...beingMade.map(({ name }) => moves.get(name) ?? name),
  ];
  const deploy: ResourceDeploy = {
    id: context.newGuid(),
    declarations,
    confirmed,
    versions,
    halfMade: halfMade.length > 0 ? [...new Set(halfMade)] : undefined,
    waits: isForSecret ?? (last?.state === 'pending' ? isRepeated : undefined),
    state: needsProviders(state, app, request) ? 'pending' : 'done',
  };
  const isWorthKeeping = declarations.resources.length > 0 || deploy.state === 'pending';
  return accept([
    ...leaving.map((record) => markUnwanted(state, record)),
    ...renewed,
    ...(isWorthKeeping || last ? [resourceDeploys.put(state, app, isWorthKeeping ? deploy : undefined)] : []),
  ]);
}

/** Whether the providers' work on this deploy, or else on deletes, is to be stopped for what has been asked since. */
export function isOvertaken(state: State, app: string, deployId: string | undefined): boolean {
  const deploy = resourceDeploys.get(state, app);
  if (deploy?.state === 'pending') return deploy.id !== deployId && !deploy.waits;
  if (deployId !== undefined) return deploy?.id !== deployId;
  return resourcesOf(state, app).some(({ stage, unwanted }) => stage === 'deleting' && !unwanted);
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
    return {
      declarations: last.declarations,
      confirmed: [...last.confirmed],
      versions: last.versions,
      isForSecret: true,
    };
  // If no revision is live, the resources may never have been made.
  const isLive = revisionIn(apps.get(state, app)!, 'live') !== undefined;
  const isUsed = referencesIn(content.resources).some((reference) => references.includes(reference));
  if (!content.resources || (isLive && !isUsed)) return undefined;
  const { file, lines } = last?.declarations ?? NO_DECLARATIONS;
  // After a rollback the revision is older than the records, which keep their objects and their protection.
  const records = resourcesOf(state, app);
  const declared = content.resources.resources.map((resource) => {
    const record = recordCalled(records, resource.name);
    const movedFrom = record && !isDeclared(content.resources!, record) ? [record.name] : undefined;
    return { ...resource, movedFrom, protect: record?.protect ?? resource.protect };
  });
  return { declarations: { ...content.resources, resources: declared, file, lines }, isForSecret: true };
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
    return value === undefined ? { fault: describeUnset(app, name) } : { value };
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
