import { getApp, listApps, MAX_LISTED_INSTANCES } from '../../api/apps/apps.js';
import type { Run } from '../../api/apps/runs.js';
import type { AppStatus, ServiceStatus } from '../../api/apps/status.js';
import { count, describeScaling, formatBytes, formatLatency, formatRate, formatShare } from '../../api/format.js';
import { pageLrps } from '../../api/overview.js';
import { listProblems } from '../../api/problems.js';
import { getUsage, type InstanceUsage } from '../../api/usage.js';
import { listResources, type ResourceStatus } from '../../api/resources.js';
import { getTraffic, type ServiceTraffic } from '../../api/routing/traffic.js';
import { ApiClient, ApiError } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { paint, print, printable, printJson } from '../output/style.js';
import { formatTable } from '../output/table.js';
import { operationLine } from '../output/volume-operation.js';
import { age } from '../output/words.js';
import { describeProblem, problemHeadline } from '../problems/print.js';
import { printResources } from '../resources/list.js';
import { parseSubject } from '../subject.js';
import { printBuilds } from './builds.js';
import { certificateRow, certificatesOf } from './certificates.js';
import {
  colouredState,
  describeDeploy,
  describeMissed,
  describeProgress,
  describeTime,
  explainCrash,
} from './explain.js';
import { printImages } from './images.js';

const SHOWN_INSTANCES = 20;
const SHOWN_PROBLEMS = 10;
const RECENT_MS = 3_600_000;
const WEEK_MS = 7 * 24 * RECENT_MS;

function printTable(headings: string[], rows: string[][]): void {
  if (rows.length > 0) process.stdout.write(`\n${formatTable(headings, rows)}`);
}

function summaryRow({ name, state, revision, revisions, services, jobs }: AppStatus): string[] {
  const last = revisions.at(-1);
  const remark = state !== 'failed' && last?.state === 'failed' ? ` (revision ${last.number} failed)` : '';
  const counts = services.map((service) => `${service.name} ${service.healthy}/${service.desired}`);
  const names = jobs.map((job) => job.name);
  return [
    name,
    colouredState(state) + remark,
    String(revision ?? '-'),
    counts.join(', ') || '-',
    names.join(', ') || '-',
  ];
}

function usageColumns(usage: InstanceUsage | undefined): string[] {
  return usage ? [`${Math.round(usage.now.cpu * 100)}%`, formatBytes(usage.now.memoryBytes)] : ['-', '-'];
}

function instanceRows({ name, instances }: ServiceStatus, usage: InstanceUsage[]): string[][] {
  return instances.map(({ index, state, since, revision, cellId, address, crashes }) => [
    `${name}/${index}`,
    colouredState(state),
    age(since),
    String(revision),
    cellId ?? '-',
    address ?? '-',
    String(crashes),
    ...usageColumns(
      usage.find((u) => u.service === name && u.index === index && u.revision === revision && u.cellId === cellId),
    ),
  ]);
}

function trafficRow({ service, requests, errors, requestsPerSecond, medianMs, p99Ms }: ServiceTraffic): string[] {
  return [
    service,
    formatRate(requestsPerSecond),
    formatShare(errors, requests),
    ...[medianMs, p99Ms].map(formatLatency),
  ];
}

function describeRun(run: Run | undefined): string {
  if (!run) return 'never';
  const detail = run.state === 'failed' && run.exitCode !== undefined ? `exit code ${run.exitCode}` : run.reason;
  const when = run.endedAt ? `${age(run.endedAt)} ago` : `for ${age(run.createdAt)}`;
  return `${colouredState(run.state)} ${when}${detail ? `: ${printable(detail)}` : ''}`;
}

function jobRow({ name, lastRun, schedule }: AppStatus['jobs'][number]): string[] {
  const next = schedule?.next
    ? describeTime(schedule.next) + (schedule.queued > 0 ? `, ${schedule.queued} queued` : '')
    : '-';
  return [name, schedule ? `${schedule.cron} (${schedule.timezone})` : '-', next, describeRun(lastRun)];
}

/** What went wrong lately, and is no problem now. */
function remarksOn({ name: app, services, jobs, problems = [] }: AppStatus): string[] {
  const remarks: string[] = [];
  for (const { name, schedule: { missed } = {} } of jobs) {
    if (missed && Date.now() - Date.parse(missed.last) < WEEK_MS)
      remarks.push(`${app}/${name} ${describeMissed(missed)}, and caught up once`);
  }
  for (const { name, lastCrash } of services) {
    const isListed = problems.some((problem) => problem.type === 'crashing' && problem.name === name);
    if (lastCrash && !isListed && Date.now() - Date.parse(lastCrash.time) < RECENT_MS)
      remarks.push(`${age(lastCrash.time)} ago, ${explainCrash(app, lastCrash)}`);
  }
  return remarks;
}

function printApp(
  status: AppStatus,
  usage: InstanceUsage[],
  resources: ResourceStatus[],
  traffic: ServiceTraffic[],
): void {
  const { name, state, revisions, services, jobs, problems = [] } = status;
  const active = revisions.filter((revision) => ['live', 'deploying'].includes(revision.state));
  const details = active.map(
    (revision) => `revision ${revision.number} is ${revision.state}, applied ${age(revision.createdAt)} ago`,
  );
  print(`${paint('bold', name)}: ${colouredState(state)}${details.length > 0 ? ` (${details.join('; ')})` : ''}`);
  printTable(
    ['SERVICE', 'REVISION', 'INSTANCES', 'ROUTES'],
    services.map((service) => [
      service.name,
      String(service.revision),
      describeProgress(service),
      service.urls.join(' ') || '-',
    ]),
  );
  for (const service of services) {
    const scaling = describeScaling(service);
    if (scaling) print(paint('dim', `${service.name} ${scaling}.`));
  }
  printTable(
    ['INSTANCE', 'STATE', 'FOR', 'REVISION', 'CELL', 'ADDRESS', 'CRASHES', 'CPU', 'MEMORY'],
    services.flatMap((service) => instanceRows(service, usage)),
  );
  if (services.some(({ desired }) => desired > SHOWN_INSTANCES)) {
    print(paint('dim', `Only ${SHOWN_INSTANCES} instances of each service are shown; --json has more.`));
  }
  printTable(['LAST MINUTE', 'REQUESTS/S', 'ERRORS', 'MEDIAN', 'P99'], traffic.map(trafficRow));
  printTable(['CERTIFICATE', 'FROM', 'UNTIL', 'ORDER'], certificatesOf(services).map(certificateRow));
  printTable(['JOB', 'SCHEDULE', 'NEXT', 'LAST RUN'], jobs.map(jobRow));
  if (resources.length > 0) {
    print();
    printResources(resources);
  }
  printImages(active);
  printBuilds(active);
  for (const { volumeOperation } of services) if (volumeOperation) print(`\n${operationLine(volumeOperation)}`);
  const steps = describeDeploy(status);
  if (steps.length > 0) print(['', 'The deploy:', ...steps.map((step) => `  ${step}`)].join('\n'));
  for (const text of [...problems.map(describeProblem), ...remarksOn(status)]) print(`\n${text}`);
}

async function printProblems(client: ApiClient): Promise<void> {
  // A server of the first release has no list.
  const { problems, total } = await client.call(listProblems, {}).catch((error: unknown) => {
    if (error instanceof ApiError && error.status === 404) return { problems: [], total: 0 };
    throw error;
  });
  if (total === 0) return;
  print(['', ...problems.slice(0, SHOWN_PROBLEMS).map(problemHeadline)].join('\n'));
  print(paint('dim', `skep problems shows ${total > SHOWN_PROBLEMS ? `all ${total}, with ` : ''}causes and remedies.`));
}

async function describeNoApps(client: ApiClient): Promise<string> {
  // The status is worth showing without it.
  const { total } = await client.call(pageLrps, { limit: 1 }).catch(() => ({ total: 0 }));
  if (total === 0) return 'There are no apps yet. Write a manifest with skep init, then run skep apply.';
  return `There are no apps, but ${count(total, 'LRP')} from the BBS API: see skep lrp list and skep cells.`;
}

export async function status(target: Target, subject: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const client = new ApiClient(target);
  if (subject !== undefined) {
    const instances = json ? MAX_LISTED_INSTANCES : SHOWN_INSTANCES;
    const app = await client.call(getApp, { app: parseSubject(subject).app, instances });
    // The status is worth showing without it.
    const usage = await client.call(getUsage, { app: app.name, instances }).then(
      (answer) => answer.instances,
      () => [],
    );
    const { services: traffic } = await client.call(getTraffic, { app: app.name }).catch(() => ({ services: [] }));
    const { resources } = await client.call(listResources, { app: app.name });
    return json ? printJson({ ...app, usage, traffic, resources }) : printApp(app, usage, resources, traffic);
  }
  const { apps } = await client.call(listApps, {});
  if (json) return printJson(apps);
  if (apps.length === 0) print(await describeNoApps(client));
  else process.stdout.write(formatTable(['APP', 'STATE', 'REVISION', 'SERVICES', 'JOBS'], apps.map(summaryRow)));
  await printProblems(client);
}
