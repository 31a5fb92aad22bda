// Deploys, jobs and resources that failed, and addresses that are out of date.
import { endedRunsOf } from '../../apps/jobs/history.js';
import { timetables } from '../../apps/jobs/schedules.js';
import { ownerOf } from '../../apps/process-guids.js';
import { apps, revisionIn, runs } from '../../apps/records.js';
import { resources } from '../../apps/resources/records.js';
import { givenAddresses } from '../../apps/values/given-addresses.js';
import { failureOf } from '../../timeline/change-events.js';
import { type Finding, type MakeCheck, tableCheck } from '../check.js';

/** It lasts until a later revision has gone live, and not only until one is tried. */
export const deployCheck = tableCheck(apps, (_state, app, record): Finding[] => {
  const last = record.revisions.findLast(({ state }) => state === 'failed' || state === 'live');
  if (last?.state !== 'failed') return [];
  const [{ number, crash, culprit }, live] = [last, revisionIn(record, 'live')];
  const name = crash?.service ?? culprit;
  // With no culprit, nothing ran that could have left any output.
  const advice = name === undefined ? 'Try the manifest with `skep plan`' : `Read \`skep logs ${app}/${name}\``;
  return [
    {
      ...{ app, name, key: String(number), topic: `deploy:${app}`, alert: 'at-once' },
      type: 'deploy-failed',
      severity: live ? 'warning' : 'critical',
      degrades: !live,
      message: `failed to deploy in revision ${number}${live ? `; revision ${live.number} is still live` : ''}`,
      since: crash?.time ?? last.createdAt,
      cause: failureOf(last) ?? 'It did not become healthy.',
      remedy: `${advice}, and apply a fix${live ? ' or the live manifest' : ''}.`,
      exitCode: crash?.exitCode,
      lastLines: crash?.lastLines,
    },
  ];
});

export const resourceCheck = tableCheck(resources, (_state, _key, { app, name, stage, since, problem }): Finding[] => {
  if (stage !== 'failed' && stage !== 'interrupted') return [];
  return [
    {
      ...{ app, key: name, since },
      type: `resource-${stage}`,
      severity: 'warning',
      message: `resource ${name} ${stage === 'failed' ? 'failed' : 'was interrupted'}`,
      cause: problem ?? 'Its provider gave no answer.',
      remedy: `See \`skep resources list ${app}\`, and apply again.`,
    },
  ];
});

/** Nobody watches a scheduled run. One that somebody starts can end the problem, by succeeding. */
export const jobCheck: MakeCheck = (loaded) => ({
  subjects: [...timetables.all(loaded)].flatMap(([app, tables]) => tables.map(({ job }) => `${app}/${job}`)),
  notice(change, _state, review) {
    if (runs.owns(change) && change.after?.endedAt && change.after.app)
      review(`${change.after.app}/${change.after.name}`);
    if (!timetables.owns(change)) return;
    const [before, after] = [change.before, change.after].map((tables = []) => tables.map(({ job }) => job));
    if (before!.join() !== after!.join()) for (const job of [...before!, ...after!]) review(`${change.key}/${job}`);
  },
  find(state, subject) {
    const [app, name] = subject.split('/') as [string, string];
    const record = apps.get(state, app);
    if (!record || !timetables.get(state, app)?.some(({ job }) => job === name)) return [];
    const ended = endedRunsOf(state, record, name).filter(
      (run) => run.trigger === 'schedule' || run.state === 'succeeded',
    );
    const failures = ended.slice(ended.findLastIndex((run) => run.state === 'succeeded') + 1);
    const last = failures.at(-1);
    if (!last) return [];
    return [
      {
        ...{ app, name, taskGuid: last.id, alert: 'at-once' },
        type: 'job-failed',
        severity: 'warning',
        message: failures.length > 1 ? `failed in its last ${failures.length} runs` : 'failed in its last run',
        since: failures[0]!.endedAt,
        cause: last.reason ?? 'It failed.',
        remedy: `Read \`skep logs ${subject}\`. \`skep run ${subject}\` runs it again now.`,
        exitCode: last.exitCode,
        lastLines: last.lastLines,
      },
    ];
  },
});

export const addressCheck = tableCheck(givenAddresses, (_state, processGuid, { moves }): Finding[] => {
  const [{ app, name, revision }, [move]] = [ownerOf(processGuid)!, moves];
  if (!move) return [];
  return [
    {
      ...{ app, name, processGuid, key: String(revision), topic: `instances:${app}/${name}`, degrades: true },
      type: 'address-outdated',
      severity: 'critical',
      message: `still has the old address of ${app}/${move.service}`,
      cause: `It was started with ${move.from || 'none'}, and ${move.service} is now at ${move.to}.`,
      remedy: `skep replaces its instances once ${move.service} is healthy. If that fails, run \`skep apply\`.`,
    },
  ];
});
