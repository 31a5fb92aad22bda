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
import { resourceKey, type ResourceRecord, resources, resourcesOf } from './records.js';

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
export function deletable(state: State, appName: string): ResourceRecord[] {
  const app = apps.get(state, appName);
  const inUse = app ? namesInUse(state, app) : [];
  if (!inUse || isHeld(state)) return [];
  const records = resourcesOf(state, appName);
  const needed = new Set([...inUse, ...records.flatMap(({ dependsOn }) => dependsOn)]);
  return records.filter(({ name, unwanted }) => unwanted?.due && !needed.has(name));
}

/** Answers with the record, unless it is no longer to be deleted. */
export function announceDelete(
  state: State,
  app: string,
  name: string,
  { nowNs }: Context,
): Decision<ResourceRecord | undefined> {
  const record = deletable(state, app).find((candidate) => candidate.name === name);
  if (!record) return accept();
  const deleting: ResourceRecord = {
    ...record,
    stage: 'deleting',
    since: isoTime(nowNs),
    problem: undefined,
    unwanted: { due: false },
  };
  return answering(deleting, accept([resources.put(state, resourceKey(app, name), deleting)]));
}
