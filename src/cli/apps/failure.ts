import { readLogs } from '../../api/apps/logs.js';
import { listRuns } from '../../api/apps/runs.js';
import type { AppStatus, RevisionStatus } from '../../api/apps/status.js';
import { why } from '../../api/why.js';
import type { ApiClient } from '../../client/api-client.js';
import { printable } from '../output/style.js';
import { obstacleLines } from '../problems/print.js';
import { explainCrash, withOutput } from './explain.js';

const SHOWN_LINES = 20;
const LOG_PATIENCE_MS = 5000;

/** The last lines of the instance that began to write last. */
async function newestOutput(client: ApiClient, app: string, name: string, sinceMs: number): Promise<string[]> {
  const [texts, older] = [new Map<string, string>(), new Set<string>()];
  const signal = AbortSignal.timeout(LOG_PATIENCE_MS);
  for await (const line of client.lines(readLogs, { app, name, tail: SHOWN_LINES }, { signal })) {
    if (line.kind !== 'output') continue;
    if (line.timeMs < sinceMs) older.add(line.containerId);
    if (line.stream === 'system') continue;
    texts.set(line.containerId, (texts.get(line.containerId) ?? '') + Buffer.from(line.data, 'base64').toString());
  }
  return (
    [...texts]
      .findLast(([id]) => !older.has(id))?.[1]
      .trimEnd()
      .split('\n') ?? []
  );
}

async function outputOf(
  client: ApiClient,
  app: string,
  { culprit, run, createdAt, builds }: AppStatus['revisions'][number],
): Promise<string[]> {
  if (culprit === undefined) return [];
  const build = builds?.find(({ names, digest }) => names.includes(culprit) && digest === undefined);
  if (build) return build.lastLines ?? [];
  if (run === undefined) return newestOutput(client, app, culprit, Date.parse(createdAt));
  const { runs } = await client.call(listRuns, { app, name: culprit });
  return runs.find(({ id }) => id === run)?.lastLines ?? [];
}

/** Why a revision failed, with the output of what failed, and where that leaves the app. */
export async function explainFailure(client: ApiClient, status: AppStatus, revision: RevisionStatus): Promise<string> {
  const { name: app, revision: live } = status;
  const { number, crash, reason = '', culprit = crash?.service } = revision;
  const cause = crash
    ? explainCrash(app, crash)
    : withOutput(printable(reason), await outputOf(client, app, revision).catch(() => []));
  const isBack = status.services.every(({ rollout }) => rollout?.phase !== 'undoing');
  const outcome =
    live === undefined ? 'was withdrawn' : `revision ${live} is ${isBack ? 'still live' : 'being brought back'}`;
  return `${cause}\nRevision ${number} failed, and ${outcome}.${culprit ? ` For all its output: skep logs ${app}/${culprit}` : ''}`;
}

/** Adds what each cell lacks for the app's waiting work, since a placement error names only the kind of need. */
export async function withObstacles(client: ApiClient, app: string, failure: string): Promise<string> {
  // The failure is worth showing without them.
  const { work } = await client.call(why, { name: app }).catch(() => ({ work: [] }));
  const obstacles = new Set(work.flatMap(({ obstacles }) => obstacles.map((one) => obstacleLines(one).join('\n'))));
  return [failure, ...(obstacles.size > 0 ? ['What stands in the way:', ...obstacles] : [])].join('\n');
}
