import { parseReference } from '../../../manifest/declarations.js';
import { referencesIn } from '../../../manifest/late-values.js';
import { accept, answering, type Context, type Decision } from '../../decision.js';
import { isHeld } from '../../hold/hold.js';
import type { State } from '../../state/state.js';
import { isoTime } from '../../time.js';
import {
  activeContents,
  type App,
  apps,
  pinnedValues,
  revisionKey,
  revisions,
  unfinishedRunsOfApp,
} from '../records.js';
import { recordCalled } from './moves.js';
import { isAskedFor, sharerOf } from './objects.js';
import { isProtected, protectedWithin } from './protection.js';
import { mayBeLost, resourceKey, type ResourceRecord, resources, resourcesOf } from './records.js';
import { type Draft, dropResource, recordResource } from './steps.js';

/** The resources that an active revision declares, or that a process has attributes of. Undefined if it may be any. */
function namesInUse(state: State, app: App): string[] | undefined {
  const contents = app.lrps.map(({ revision }) => revisions.get(state, revisionKey(app.name, revision)));
  // Instances that are stopping may outlast the record of their revision.
  if (contents.includes(undefined)) return undefined;
  const specs = app.lrps.map(({ service }, at) => contents[at]!.services.find(({ name }) => name === service)?.spec);
  const unfinished = [...unfinishedRunsOfApp(state, app.name).values()];
  const references = [
    ...referencesIn(specs),
    ...unfinished.flatMap(({ id }) => Object.keys(pinnedValues.get(state, id) ?? {})),
  ];
  return [
    ...references.flatMap((reference) => parseReference(reference)?.name ?? []),
    ...activeContents(state, app).flatMap((content) => content.resources?.resources.map(({ name }) => name) ?? []),
  ];
}

/** The unwanted resources that nothing needs any more, other resources included. */
function unneeded(state: State, appName: string): ResourceRecord[] {
  const app = apps.get(state, appName);
  const inUse = app ? namesInUse(state, app) : [];
  if (!inUse || isHeld(state)) return [];
  const records = resourcesOf(state, appName);
  const needed = new Set([
    ...[...new Set(inUse)].map((name) => recordCalled(records, name)?.name),
    ...records.flatMap(({ dependsOn }) => dependsOn),
  ]);
  return records.filter(
    (record) =>
      record.unwanted?.due && !needed.has(record.name) && !isProtected(record) && !protectedWithin(state, record),
  );
}

/** An object waits while another resource is being made with its names, and may yet turn out to be that one's. */
export function deletable(state: State, app: string): ResourceRecord[] {
  return unneeded(state, app).filter((record) => !isAskedFor(state, record));
}

/** Answers with the record, unless it is no longer to be deleted or its object is not to be. */
export function announceDelete(
  state: State,
  app: string,
  name: string,
  { nowNs }: Context,
): Decision<ResourceRecord | undefined> {
  const record = unneeded(state, app).find((candidate) => candidate.name === name);
  if (!record || isAskedFor(state, record)) return accept();
  const sharer = sharerOf(state, record);
  if (sharer) {
    const cause = `its object stays, since ${resourceKey(sharer.app, sharer.name)} has it too`;
    return dropResource(state, record, 'forgotten', cause);
  }
  if (mayBeLost(record)) return dropResource(state, record, 'forgotten', `something may be left: ${record.problem}`);
  const deleting: ResourceRecord = {
    ...record,
    stage: 'deleting',
    since: isoTime(nowNs),
    problem: undefined,
    unwanted: { due: false },
  };
  return answering(deleting, accept([resources.put(state, resourceKey(app, name), deleting)]));
}

/** `failed` is the record as a failure has left it. A delete that a deploy has stopped is taken up again after that. */
export function endDelete(
  state: State,
  { app, name, failed, wasStopped }: { app: string; name: string; failed?: Draft; wasStopped: boolean },
  context: Context,
): Decision {
  const key = resourceKey(app, name);
  const record = resources.get(state, key);
  // It has been forgotten meanwhile.
  if (!record) return accept();
  if (!failed) return dropResource(state, record, 'deleted');
  if (!wasStopped || !record.unwanted) return recordResource(state, failed, context);
  return accept([resources.put(state, key, { ...failed, since: record.since, unwanted: { due: true } })]);
}
