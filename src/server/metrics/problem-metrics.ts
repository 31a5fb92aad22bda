import { endedRunsOf } from '../../core/apps/jobs/history.js';
import { timetables } from '../../core/apps/jobs/schedules.js';
import { type App, apps, contentOf, currentRevision } from '../../core/apps/records.js';
import { listProblems } from '../../core/problems/list.js';
import type { State } from '../../core/state/state.js';
import { gauge, labelled, type Labels } from '../../platform/metrics/exposition.js';

export function problemMetrics(state: State): string[] {
  const { problems } = listProblems(state, { limit: Infinity, explained: false });
  const totals = { critical: 0, warning: 0 };
  const series = new Map<string, [Labels, number]>();
  for (const { type, severity, subject, app, processGuid, taskGuid } of problems) {
    totals[severity]++;
    // Raw work has guids without end, which must not each become a series.
    const isRaw = app === undefined && (processGuid ?? taskGuid) !== undefined;
    const labels = { type, severity, subject: isRaw ? 'raw work' : subject, app: app ?? '' };
    const key = JSON.stringify(labels);
    series.set(key, [labels, (series.get(key)?.[1] ?? 0) + 1]);
  }
  return [
    gauge('problems', 'What `skep problems` lists, by severity.', labelled('severity', totals)),
    gauge('problem_open', 'The same problems, by type and subject.', [...series.values()]),
  ];
}

type Figure = 'failed' | 'durationS' | 'endedS' | 'succeededS' | 'nextS';

function jobFigures(state: State, app: App, job: string): Record<Figure, number | undefined> {
  const secondsOf = (time: string | undefined): number | undefined => (time ? Date.parse(time) / 1000 : undefined);
  const ended = endedRunsOf(state, app, job);
  const last = ended.at(-1);
  const nextMs = timetables.get(state, app.name)?.find((table) => table.job === job)?.nextMs;
  return {
    failed: Number(last?.state === 'failed'),
    durationS: last && (Date.parse(last.endedAt!) - Date.parse(last.createdAt)) / 1000,
    endedS: secondsOf(last?.endedAt),
    succeededS: secondsOf(ended.findLast((run) => run.state === 'succeeded')?.endedAt),
    nextS: nextMs === undefined ? undefined : nextMs / 1000,
  };
}

export function jobMetrics(state: State): string[] {
  // Prometheus puts a label `job` of its own on whatever it scrapes.
  const jobs = [...apps.all(state).values()].flatMap((app) =>
    contentOf(state, app, currentRevision(app)).jobs.map(({ name }) => ({
      labels: { app: app.name, name },
      ...jobFigures(state, app, name),
    })),
  );
  const each = (name: string, help: string, figure: Figure): string =>
    gauge(
      `job_${name}`,
      help,
      jobs.flatMap((job) => (job[figure] === undefined ? [] : [[job.labels, job[figure]] as const])),
    );
  return [
    each('last_run_failed', "1 if a job's last run failed, retries and all.", 'failed'),
    each('last_run_duration_seconds', 'How long that run took from being asked for.', 'durationS'),
    each('last_run_timestamp_seconds', 'When that run ended.', 'endedS'),
    each('last_success_timestamp_seconds', 'When a run last succeeded, among those that are kept.', 'succeededS'),
    each('next_run_timestamp_seconds', 'When a scheduled job is due next.', 'nextS'),
  ];
}
