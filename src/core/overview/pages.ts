import { cellStateOf } from '../../api/cell-state.js';
import type { CellSummary } from '../../api/cells.js';
import type { AppRow, CellView, LrpRow, Page, PageQuery, TaskRow, WorkRow } from '../../api/overview.js';
import { type App, apps } from '../apps/records.js';
import { statusOf } from '../apps/views/status.js';
import { cells } from '../cells/cells.js';
import { problemsOf } from '../open-problems.js';
import { copiesIn, InstanceRecord, type TaskRecord } from '../state/records.js';
import { locks } from '../reps/locks.js';
import type { State } from '../state/state.js';
import { isoTime } from '../time.js';
import { seesApp, type Viewer, workSeenBy } from '../viewer.js';
import { summariseCells } from '../views/cells.js';
import { nameOf, nameOfProcess } from '../work-names.js';
import { naturalKey, pageOf } from './paging.js';
import { instanceRow, instanceStateOf, lrpRow, taskRow, taskStateOf } from './rows.js';
import { unreachableByProcess } from './totals.js';

function appRow(state: State, app: App): AppRow {
  const { name, revision, revisions, services, jobs, ...status } = statusOf(state, app, 0);
  const sum = (count: 'desired' | 'healthy'): number => services.reduce((total, service) => total + service[count], 0);
  return {
    name,
    state: status.state,
    revision,
    deployedAt: revisions.at(-1)?.createdAt,
    services: services.map((service) => service.name),
    jobs: jobs.map((job) => job.name),
    desired: sum('desired'),
    healthy: sum('healthy'),
  };
}

export function appsPage(state: State, query: PageQuery, viewer?: Viewer): Page<AppRow> {
  return pageOf(
    {
      items: [...apps.all(state).values()].filter(({ name }) => seesApp(viewer, name)),
      keyOf: ({ name }) => naturalKey(name),
      wordsOf: ({ name, lrps }) => [name, ...lrps.map(({ service }) => `${name}/${service}`)],
      stateOf: (app) => appRow(state, app).state,
      orders: { deployed: ({ revisions }) => revisions.at(-1)?.createdAt ?? '' },
      rowOf: (app) => appRow(state, app),
    },
    query,
  );
}

export function cellsPage(state: State, query: PageQuery): Page<CellSummary> {
  return pageOf(
    {
      items: summariseCells(state),
      keyOf: ({ id }) => naturalKey(id),
      wordsOf: ({ id, zone, status, draining, labels }) => [
        ...[id, zone, status, draining ? 'draining' : ''],
        ...Object.entries(labels).map((label) => label.join('=')),
      ],
      stateOf: (cell) => cellStateOf(cell, cell.used.containers),
      orders: {
        zone: ({ zone }) => zone,
        memory: ({ used }) => used.memoryMb,
        disk: ({ used }) => used.diskMb,
        containers: ({ used }) => used.containers,
      },
      rowOf: (cell) => cell,
    },
    query,
  );
}

export function cellView(state: State, cellId: string, query: PageQuery): CellView | undefined {
  const cell = summariseCells(state).find(({ id }) => id === cellId);
  if (!cell) return undefined;
  const { instances, tasks } = state.ledger(cellId);
  const work = pageOf<InstanceRecord | TaskRecord, WorkRow>(
    {
      items: [...instances, ...tasks],
      keyOf: (one) =>
        one instanceof InstanceRecord ? naturalKey(`${one.processGuid} ${one.index} ${one.presence}`) : one.taskGuid,
      wordsOf: (one) =>
        one instanceof InstanceRecord ? [`${nameOfProcess(state, one.processGuid)}/${one.index}`] : [nameOf(one)],
      stateOf: (one) => (one instanceof InstanceRecord ? instanceStateOf(state, one) : taskStateOf(one)),
      orders: { since: (one) => (one instanceof InstanceRecord ? one.sinceNs : one.updatedAtNs) },
      rowOf: (one) => (one instanceof InstanceRecord ? instanceRow(state, one) : taskRow(one)),
    },
    query,
  );
  const problems = problemsOf(state).filter((problem) => problem.cellId === cellId);
  return {
    cell,
    since: isoTime(BigInt((cells.get(state, cellId) ?? locks.get(state, cellId))!.sinceNs)),
    problems,
    work,
  };
}

export function lrpsPage(state: State, query: PageQuery, viewer?: Viewer): Page<LrpRow> {
  const unreachable = unreachableByProcess(state);
  return pageOf(
    {
      items: workSeenBy(viewer, state.desired.values()),
      keyOf: ({ processGuid }) => naturalKey(processGuid),
      wordsOf: (desired) => [desired.processGuid, desired.domain, nameOf(desired)],
      stateOf: ({ processGuid, wanted }) =>
        state.process(processGuid).tally.RUNNING - (unreachable.get(processGuid) ?? 0) < wanted
          ? 'incomplete'
          : 'running',
      orders: { domain: ({ domain }) => domain, memory: ({ needs }) => needs.reservation.memoryMb },
      rowOf: (desired) => lrpRow(state, desired, unreachable),
    },
    query,
  );
}

export function instancesPage(state: State, processGuid: string, query: PageQuery): Page<WorkRow> {
  const copies: InstanceRecord[] = [];
  for (const slot of state.process(processGuid).slots.values()) {
    if (slot.ordinary && !slot.evacuating && !slot.suspect) copies.push(slot.ordinary);
    else copies.push(...copiesIn(slot));
  }
  return pageOf(
    {
      items: copies,
      keyOf: ({ index, presence }) => index * 3 + presence,
      wordsOf: ({ cellId }) => [cellId],
      stateOf: (copy) => instanceStateOf(state, copy),
      orders: {
        cell: ({ cellId }) => cellId,
        since: ({ sinceNs }) => sinceNs,
        crashes: ({ crashCount }) => crashCount,
      },
      rowOf: (copy) => instanceRow(state, copy),
    },
    query,
  );
}

/** Every time counted back from this one has 20 digits, so that its text sorts as its number does. */
const LAST_NS = 10n ** 20n - 1n;

export function tasksPage(state: State, query: PageQuery, viewer?: Viewer): Page<TaskRow> {
  return pageOf(
    {
      items: [...workSeenBy(viewer, state.tasks.values())].reverse(),
      // The newest first. Tasks of one decision share their time.
      keyOf: ({ createdAtNs, taskGuid }) => `${LAST_NS - createdAtNs} ${taskGuid}`,
      wordsOf: (task) => [task.taskGuid, task.domain, nameOf(task)],
      stateOf: taskStateOf,
      orders: { guid: ({ taskGuid }) => taskGuid, domain: ({ domain }) => domain, cell: ({ cellId }) => cellId },
      rowOf: taskRow,
    },
    query,
  );
}
