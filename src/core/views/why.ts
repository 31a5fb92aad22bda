import { formatSpan } from '../../api/format.js';
import type { Explanation } from '../../api/why.js';
import type { Problem } from '../../api/problems.js';
import { Task_State } from '../../model/schemas.js';
import { describeBuilds } from '../apps/builds/describe.js';
import { buildNeeds, recipeOf } from '../apps/builds/queue.js';
import { builds, isUnfinished } from '../apps/builds/records.js';
import { apps } from '../apps/records.js';
import { cells, isMissing } from '../cells/cells.js';
import { isCutOff } from '../cells/cut-off.js';
import { restartAtNs } from '../convergence/back-off.js';
import { isHeld, isHeldBack } from '../hold/hold.js';
import { isDelegated } from '../placement/delegation.js';
import { obstaclesTo } from '../placement/explain.js';
import { listProblems } from '../problems/list.js';
import { diegoService, repOf } from '../reps/reps.js';
import type { DesiredRecord, InstanceRecord, TaskRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { msOf, SECOND_NS } from '../time.js';
import { seesApp, type Viewer } from '../viewer.js';
import { nameOf } from '../work-names.js';

const MAX_HISTORIES = 50;
const MAX_TASKS = 20;

function causeOf(state: State, copy: InstanceRecord, nowNs: bigint): string | undefined {
  if (copy.cellId && isMissing(state, copy.cellId)) {
    return `its cell ${copy.cellId} is lost${copy.hasVolumes ? ', and it is not replaced because its volumes are there' : ''}`;
  }
  if (isCutOff(state, copy.cellId)) return `its cell ${copy.cellId} is not connected, so it may or may not be running`;
  if (copy.stopping && repOf(state, copy.cellId)) {
    return isHeld(state)
      ? 'it is to stop, but its rep is told only after `skep resume`'
      : "it is to stop, and its rep is told every 30 s; the server's log has the calls that failed";
  }
  if (copy.notes?.cause) return `replaced because ${copy.notes.cause}`;
  if (copy.crashCount === 0) return undefined;
  const times = copy.crashCount === 1 ? 'once' : `${copy.crashCount} times`;
  const crash = `crashed ${times}: ${copy.message.crashReason || 'it exited with status 0'}`;
  if (copy.state !== 'CRASHED') return crash;
  const atNs = restartAtNs(state, copy);
  return `${crash}; ${atNs === undefined ? 'it is not restarted again' : `restarts in ${formatSpan(msOf(atNs - nowNs + SECOND_NS))}`}`;
}

function networkNotes(state: State, { processGuid, needs, policy }: DesiredRecord): string[] | undefined {
  if (!policy?.owner || needs.stack === 'host' || cells.all(state).size < 2) return undefined;
  const cellIds = new Set([...state.process(processGuid).slots.values()].map(({ ordinary }) => ordinary?.cellId ?? ''));
  const notes = [...cellIds].flatMap((cellId) => {
    const description = cells.get(state, cellId)?.description;
    if (!description) return [];
    const { network } = description;
    if (!network) return `the cell ${cellId} gives its containers no names of services: upgrade this cell`;
    const loss = 'so calls to and from other machines reach only declared ports, unencrypted';
    return network.lacks ? `the cell ${cellId} lacks ${network.lacks.join(', ')}, ${loss}` : [];
  });
  return notes.length > 0 ? notes.slice(0, MAX_HISTORIES) : undefined;
}

function auctioneerNotes(state: State): string[] {
  const fault = diegoService(state)?.auctioneerFault;
  return [
    `it is left to Diego's auctioneer, ${fault ? `which takes no work (${fault})` : 'which is asked every 30 s'}`,
  ];
}

function explainLrp(state: State, desired: DesiredRecord, nowNs: bigint): Explanation {
  const { slots, tally } = state.process(desired.processGuid);
  const instances: Explanation['instances'] = [];
  let reason: string | undefined;
  let unplaced: number | undefined;
  let [originals, unreachable] = [0, 0];
  for (const [index, { ordinary, evacuating }] of slots) {
    reason ||= ordinary?.placementError || undefined;
    if (ordinary?.state === 'UNCLAIMED') unplaced ??= index;
    const isStandingIn = evacuating?.state === 'RUNNING' && !evacuating.stopping && ordinary?.state !== 'RUNNING';
    if (isStandingIn) originals++;
    const running = isStandingIn ? evacuating : ordinary;
    if (running?.state === 'RUNNING' && isCutOff(state, running.cellId)) unreachable++;
    if (!ordinary || instances.length >= MAX_HISTORIES) continue;
    const standIn = isStandingIn ? `the original on ${evacuating.cellId} serves until this one runs` : undefined;
    const cause = [causeOf(state, ordinary, nowNs), standIn].filter(Boolean).join('; ');
    if (cause) instances.push({ index, cell: ordinary.cellId || undefined, cause });
  }
  const delegated = tally.UNCLAIMED > 0 && isDelegated(state, desired);
  return {
    kind: 'service',
    name: nameOf(desired),
    guid: desired.processGuid,
    revision: desired.policy?.owner?.revision,
    wanted: desired.wanted,
    running: tally.RUNNING + originals - unreachable,
    waiting: tally.UNCLAIMED,
    reason,
    obstacles: tally.UNCLAIMED > 0 && !delegated ? obstaclesTo(state, desired.needsAt(unplaced ?? 0)) : [],
    notes: delegated ? auctioneerNotes(state) : networkNotes(state, desired),
    instances: instances.sort((a, b) => a.index - b.index),
  };
}

function explainTask(state: State, task: TaskRecord): Explanation {
  const waits = task.state === Task_State.Pending;
  const held = waits && isHeldBack(state, task);
  const delegated = waits && isDelegated(state, task);
  return {
    kind: 'task',
    name: nameOf(task),
    guid: task.taskGuid,
    wanted: 1,
    running: task.state === Task_State.Running ? 1 : 0,
    waiting: waits ? 1 : 0,
    reason: held
      ? 'it may have run before the store went back in time; see `skep resume`'
      : (waits ? task.rejectionReason : task.message.failureReason) || undefined,
    obstacles: waits && !held && !delegated ? obstaclesTo(state, task.needs) : [],
    notes: delegated ? auctioneerNotes(state) : undefined,
    instances: [],
  };
}

function explainBuilds(state: State, name: string): Explanation[] {
  const [app = '', work] = name.split('/');
  const all = (apps.get(state, app)?.revisions ?? []).flatMap(({ number }) => describeBuilds(state, app, number) ?? []);
  return [...new Map(all.map((one) => [one.id, one])).values()].flatMap(({ id, names, phase, reason, isUnplaced }) => {
    const build = builds.get(state, id)!;
    if (!isUnfinished(build) || (work !== undefined && !names.includes(work))) return [];
    const waiting = Number(phase === 'queued');
    const obstacles = isUnplaced ? obstaclesTo(state, buildNeeds(recipeOf(state, build)!.spec)) : [];
    const counts = { wanted: 1, running: 1 - waiting, waiting };
    return {
      kind: 'task',
      name: `the build of ${app}/${names[0]}`,
      guid: id,
      ...counts,
      reason,
      obstacles,
      instances: [],
    };
  });
}

/** Why the work of this name waits, restarted or moved. The name is `app`, `app/name`, or a process or task guid. */
export function explain(state: State, name: string, nowNs: bigint, viewer?: Viewer): Explanation[] {
  const isSeen = ({ policy }: DesiredRecord | TaskRecord): boolean => seesApp(viewer, policy?.owner?.app);
  const isNamed = (record: DesiredRecord | TaskRecord): boolean =>
    nameOf(record) === name || record.policy?.owner?.app === name;
  const lrps = [...state.desired.values()].filter((desired) => desired.processGuid === name || isNamed(desired));
  const tasks = [...state.tasks.values()].filter(
    (task) => task.taskGuid === name || (isNamed(task) && task.state === Task_State.Pending),
  );
  return [
    ...(seesApp(viewer, name.split('/')[0]) ? explainBuilds(state, name) : []),
    ...lrps.filter(isSeen).map((desired) => explainLrp(state, desired, nowNs)),
    ...tasks
      .filter(isSeen)
      .slice(0, MAX_TASKS)
      .map((task) => explainTask(state, task)),
  ];
}

/** The problems of the work of that name. */
export function problemsNamed(state: State, name: string, viewer?: Viewer): Problem[] {
  const [app = '', work] = name.split('/');
  return listProblems(state, {
    ...(apps.get(state, app) ? { app, name: work } : { guid: name }),
    explained: false,
    viewer,
  }).problems;
}
