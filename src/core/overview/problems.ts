import type { CellSummary } from '../../api/cells.js';
import type { Overview } from '../../api/overview.js';
import { lastRunOf } from '../apps/jobs/runs.js';
import { apps, contentOf, currentRevision } from '../apps/records.js';
import { resources } from '../apps/resources/records.js';
import { cells } from '../cells/cells.js';
import { currentHold } from '../hold/hold.js';
import type { State } from '../state/state.js';
import { isoTime } from '../time.js';
import { failureOf } from '../timeline/change-events.js';
import { counted, type Finding } from './finding.js';
import { shown } from './rows.js';
import { workFindings } from './work-problems.js';

const MAX_LISTED = 20;
/** More cells than this with one trouble are one problem. */
const MAX_SINGLE_CELLS = 3;

const CELL_TROUBLES = [
  ['lost', 'critical', 'Its work is replaced elsewhere, except what has volumes there.'],
  ['disconnected', 'warning', 'The server has no link to it. Its work may still be running.'],
  ['stopped', 'warning', 'It was shut down and is expected back. Its work may still be running.'],
] as const;

function* holdFindings(state: State): Generator<Finding> {
  const hold = currentHold(state);
  if (!hold) return;
  const since = hold.sinceNs && isoTime(BigInt(hold.sinceNs));
  const cause = `The store went back in time (${hold.cause}). Nothing is stopped until \`skep resume\`.`;
  yield { severity: 'critical', describe: () => ({ type: 'held', message: 'The cluster is held', since, cause }) };
}

function* cellFindings(state: State, summaries: readonly CellSummary[]): Generator<Finding> {
  for (const [status, severity, cause] of CELL_TROUBLES) {
    const ids = summaries.filter((cell) => cell.status === status).map(({ id }) => id);
    const type = `cell-${status}`;
    // A cell's record does not change when its link breaks.
    const sinceOf = (id: string): string | undefined =>
      status === 'disconnected' ? undefined : isoTime(BigInt(cells.get(state, id)!.sinceNs));
    if (ids.length > MAX_SINGLE_CELLS) {
      const [message, named] = [`${counted(ids.length, 'cell')} are ${status}`, ids.slice(0, 8).join(', ')];
      const [since] = ids.map(sinceOf).sort();
      yield { severity, describe: () => ({ type, message, since, cause: ids.length > 8 ? `${named}, …` : named }) };
      continue;
    }
    for (const cellId of ids)
      yield { severity, describe: () => ({ type, cellId, message: `is ${status}`, since: sinceOf(cellId), cause }) };
  }
}

function* deployFindings(state: State): Generator<Finding> {
  for (const { name: app, revisions } of apps.all(state).values()) {
    const last = revisions.at(-1);
    if (last?.state !== 'failed') continue;
    const live = revisions.find((revision) => revision.state === 'live');
    const { crash } = last;
    yield {
      severity: live ? 'warning' : 'critical',
      describe: () => ({
        type: 'deploy-failed',
        app,
        message: `revision ${last.number} failed to deploy${live ? `; revision ${live.number} is still live` : ''}`,
        since: crash?.time ?? last.createdAt,
        cause: shown(failureOf(last) ?? ''),
        exitCode: crash?.exitCode,
        lastLines: crash?.lastLines,
      }),
    };
  }
}

function* resourceFindings(state: State): Generator<Finding> {
  for (const { app, name, stage, since, problem } of resources.all(state).values()) {
    if (stage !== 'failed' && stage !== 'interrupted') continue;
    const message = `resource ${name} ${stage === 'failed' ? 'failed' : 'was interrupted'}`;
    yield {
      severity: 'warning',
      describe: () => ({ type: `resource-${stage}`, app, message, since, cause: shown(problem ?? '') }),
    };
  }
}

function* jobFindings(state: State): Generator<Finding> {
  const lastRuns = [...apps.all(state).values()].flatMap((app) =>
    contentOf(state, app, currentRevision(app)).jobs.flatMap(({ name }) => lastRunOf(state, app, name) ?? []),
  );
  for (const { id, app, name, state: ending, reason, exitCode, lastLines, endedAt } of lastRuns) {
    if (ending !== 'failed') continue;
    yield {
      severity: 'warning',
      describe: () => ({
        ...{ type: 'job-failed', app, name, taskGuid: id, message: 'failed in its last run', since: endedAt },
        cause: reason && shown(reason),
        exitCode,
        lastLines,
      }),
    };
  }
}

export function findProblems(
  state: State,
  summaries: readonly CellSummary[],
  nowNs: bigint,
): Pick<Overview, 'problems' | 'problemCount'> {
  const findings = [
    ...holdFindings(state),
    ...cellFindings(state, summaries),
    ...deployFindings(state),
    ...workFindings(state, nowNs),
    ...jobFindings(state),
    ...resourceFindings(state),
  ];
  const worstFirst = (['critical', 'warning'] as const).flatMap((wanted) =>
    findings.filter(({ severity }) => severity === wanted),
  );
  return {
    problems: worstFirst.slice(0, MAX_LISTED).map(({ severity, describe }) => ({ severity, ...describe() })),
    problemCount: findings.length,
  };
}
