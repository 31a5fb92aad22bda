import type { CellSummary } from '../../api/cells.js';
import type { AppRow, CellView, LrpRow, Page, PageQuery, TaskRow, WorkRow } from '../../api/overview.js';
import { type App, apps } from '../apps/records.js';
import { statusOf } from '../apps/views/status.js';
import { cells } from '../cells/cells.js';
import { copiesIn, InstanceRecord, type TaskRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { isoTime } from '../time.js';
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

export function appsPage(state: State, query: PageQuery): Page<AppRow> {
  return pageOf(
    {
      items: apps.all(state).values(),
      keyOf: ({ name }) => name,
      wordsOf: (app) => [app.name, appRow(state, app).state],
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
      rowOf: (cell) => cell,
    },
    query,
  );
}

export function cellView(state: State, cellId: string, query: PageQuery): CellView | undefined {
  const cell = summariseCells(state).find(({ id }) => id === cellId);
  if (!cell) return undefined;
  const { instances, tasks } = state.ledger(cellId);
  const work = pageOf<InstanceRecord | TaskRecord, string, WorkRow>(
    {
      items: [...instances, ...tasks],
      keyOf: (one) =>
        one instanceof InstanceRecord ? naturalKey(`${one.processGuid} ${one.index} ${one.presence}`) : one.taskGuid,
      wordsOf: (one) =>
        one instanceof InstanceRecord
          ? [nameOfProcess(state, one.processGuid), instanceStateOf(state, one)]
          : [nameOf(one), taskStateOf(one)],
      rowOf: (one) => (one instanceof InstanceRecord ? instanceRow(state, one) : taskRow(one)),
    },
    query,
  );
  return { cell, since: isoTime(BigInt(cells.get(state, cellId)!.sinceNs)), work };
}

export function lrpsPage(state: State, query: PageQuery): Page<LrpRow> {
  const unreachable = unreachableByProcess(state);
  return pageOf(
    {
      items: state.desired.values(),
      keyOf: ({ processGuid }) => processGuid,
      wordsOf: ({ processGuid, domain }) => [processGuid, domain],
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
      wordsOf: (copy) => [instanceStateOf(state, copy), copy.cellId],
      rowOf: (copy) => instanceRow(state, copy),
    },
    query,
  );
}

/** Every time counted back from this one has 20 digits, so that its text sorts as its number does. */
const LAST_NS = 10n ** 20n - 1n;

export function tasksPage(state: State, query: PageQuery): Page<TaskRow> {
  return pageOf(
    {
      items: [...state.tasks.values()].reverse(),
      // The newest first. Tasks of one decision share their time.
      keyOf: ({ createdAtNs, taskGuid }) => `${LAST_NS - createdAtNs} ${taskGuid}`,
      wordsOf: (task) => [task.taskGuid, task.domain, nameOf(task), taskStateOf(task)],
      rowOf: taskRow,
    },
    query,
  );
}
