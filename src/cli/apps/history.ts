import { getApp } from '../../api/apps/apps.js';
import { listRuns, type Run } from '../../api/apps/runs.js';
import type { AppStatus, RevisionStatus } from '../../api/apps/status.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { print, printable, printJson } from '../output/style.js';
import { formatTable } from '../output/table.js';
import { age } from '../output/words.js';
import { parseSubject } from '../subject.js';
import { colouredState, describeMissed, describeTime } from './explain.js';
import { describeImage } from './images.js';

function revisionRow(
  { number, state, createdAt, by, cause, changed, crash, reason }: RevisionStatus,
  images: string[],
): string[] {
  const failure = crash ? `${crash.service} crashed: ${crash.reason}` : reason;
  const texts = [by ?? '-', cause ?? 'apply', changed.join(', ') || '-', ...images, failure ?? ''];
  return [String(number), colouredState(state), `${age(createdAt)} ago`, ...texts.map(printable)];
}

/** Those of one service, or of all that the revision changed. */
function imagesOf({ images = [], changed }: AppStatus['revisions'][number], only: string | undefined): string {
  const shown = images.filter(({ name }) => (only === undefined ? changed.includes(name) : name === only));
  return [...new Set(shown.map(describeImage))].join(', ');
}

function runRow({ state, createdAt, endedAt, revision, trigger, by, attempt, missed, reason }: Run): string[] {
  const took =
    endedAt && state !== 'skipped' ? `${((Date.parse(endedAt) - Date.parse(createdAt)) / 1000).toFixed(1)}s` : '-';
  const notes = [attempt && `attempt ${attempt}`, missed && `catches up: ${describeMissed(missed)}`, reason];
  const texts = [trigger === 'request' ? (by ?? trigger) : trigger, notes.filter(Boolean).join('; ')];
  return [describeTime(createdAt), colouredState(state), took, String(revision), ...texts.map(printable)];
}

/** The revisions of an app, or the runs of a job. Both are listed the oldest first. */
export async function history(target: Target, subject: string, { json }: { json?: boolean }): Promise<void> {
  const { app, name } = parseSubject(subject);
  const client = new ApiClient(target);
  const { revisions, services, jobs } = await client.call(getApp, { app, instances: 0 });
  if (name === undefined || services.some((service) => service.name === name)) {
    const listed = revisions.filter(({ changed }) => name === undefined || changed.includes(name));
    if (json) return printJson(listed);
    const images = listed.map((revision) => imagesOf(revision, name));
    const heading = images.some(Boolean) ? ['IMAGES'] : [];
    const rows = listed.map((revision, at) =>
      revisionRow(
        revision,
        heading.map(() => images[at] || '-'),
      ),
    );
    return void process.stdout.write(
      formatTable(['REVISION', 'STATE', 'MADE', 'BY', 'CAUSE', 'CHANGED', ...heading, 'FAILURE'], rows),
    );
  }
  const runs = (await client.call(listRuns, { app, name })).runs.reverse();
  if (runs.length === 0 && !jobs.some((job) => job.name === name)) {
    throw new Error(`${app} has no service or job "${name}". skep status ${app} lists them.`);
  }
  if (json) return printJson(runs);
  if (runs.length === 0) return print(`${subject} has not run yet`);
  process.stdout.write(formatTable(['TIME', 'STATE', 'TOOK', 'REVISION', 'BY', 'NOTES'], runs.map(runRow)));
}
