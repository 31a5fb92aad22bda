// How builds are shown, and `skep build`.
import { getApp } from '../../api/apps/apps.js';
import type { AppStatus } from '../../api/apps/status.js';
import { type BuildStatus, cancelBuilds } from '../../api/builds.js';
import { formatBytes } from '../../api/format.js';
import { shortDigest } from '../../api/images.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { confirm } from '../output/confirm.js';
import { print, printable, printJson } from '../output/style.js';
import { formatTable } from '../output/table.js';
import { age, count } from '../output/words.js';
import { describeBuild } from './explain.js';

type Listed = BuildStatus & { revisions: number[] };

function buildsIn(revisions: AppStatus['revisions']): Listed[] {
  const byId = new Map<string, Listed>();
  for (const { number, builds = [] } of revisions) {
    for (const build of builds)
      byId.set(build.id, { ...build, revisions: [...(byId.get(build.id)?.revisions ?? []), number] });
  }
  return [...byId.values()];
}

function tableOf(builds: readonly Listed[]): string {
  const rows = builds.map((build) => {
    const { names, revisions, createdAt, digest, bytes = 0, repository } = build;
    const result = digest && `${repository ? `${repository}@` : ''}${shortDigest(digest)} (${formatBytes(bytes)})`;
    return [names.join(', '), revisions.join(', '), age(createdAt), printable(result ?? '-'), describeBuild(build)];
  });
  return formatTable(['BUILD OF', 'REVISIONS', 'AGE', 'RESULT', 'STATE'], rows);
}

export function printBuilds(revisions: AppStatus['revisions']): void {
  const builds = buildsIn(revisions);
  if (builds.length > 0) process.stdout.write(`\n${tableOf(builds)}`);
}

export async function listBuilds(target: Target, app: string, { json }: { json?: boolean }): Promise<void> {
  const builds = buildsIn((await new ApiClient(target).call(getApp, { app, instances: 0 })).revisions);
  if (json) printJson(builds);
  else if (builds.length === 0) print(`No kept revision of ${app} has a build.`);
  else process.stdout.write(tableOf(builds));
}

export async function cancel(target: Target, app: string, options: { yes?: boolean }): Promise<void> {
  await confirm(`Cancel the builds of ${app}, and so fail its deploy?`, options);
  const { cancelled } = await new ApiClient(target).call(cancelBuilds, { app });
  print(cancelled > 0 ? `Cancelled ${count(cancelled, 'build')} of ${app}` : `Nothing of ${app} is being built`);
}
