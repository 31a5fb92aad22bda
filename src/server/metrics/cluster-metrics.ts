import { apps } from '../../core/apps/records.js';
import { statusOf } from '../../core/apps/views/status.js';
import { isHeld } from '../../core/hold/hold.js';
import { totalsOf } from '../../core/overview/totals.js';
import type { State } from '../../core/state/state.js';
import { summariseCells } from '../../core/views/cells.js';
import { gauge, labelled } from '../../platform/metrics/exposition.js';
import { jobMetrics, problemMetrics } from './problem-metrics.js';

const MIB = 2 ** 20;

function serviceMetrics(state: State): string[] {
  const statuses = [...apps.all(state).values()].map((app) => statusOf(state, app, 0));
  const services = statuses.flatMap(({ name: app, services }) =>
    services.map((service) => ({ labels: { app, service: service.name }, ...service })),
  );
  return [
    gauge(
      'app_healthy',
      '1 if `skep status` calls the app healthy.',
      statuses.map(({ name, state }) => [{ app: name }, Number(state === 'healthy')]),
    ),
    gauge(
      'app_deploy_failed',
      "1 if the app's newest revision failed.",
      statuses.map(({ name, revisions }) => [{ app: name }, Number(revisions.at(-1)?.state === 'failed')]),
    ),
    gauge(
      'service_desired_instances',
      'Instances that a service should have.',
      services.map(({ labels, desired }) => [labels, desired]),
    ),
    gauge(
      'service_healthy_instances',
      'Healthy instances of a service, with those of a revision that is being replaced.',
      services.map(({ labels, healthy, previous }) => [labels, healthy + previous]),
    ),
  ];
}

/** What only the active server knows. */
export function clusterMetrics(state: State): string[] {
  const { instances, tasks, capacity, used } = totalsOf(state);
  const cells = { ready: 0, faulty: 0, disconnected: 0, stopped: 0, lost: 0 };
  for (const { status } of summariseCells(state)) cells[status]++;
  const both = (name: string, what: string, resource: keyof typeof used, unit: number): string[] => [
    gauge(`capacity_${name}`, `${what} of the cells that are ready.`, capacity[resource] * unit),
    gauge(`reserved_${name}`, `${what} that work has reserved on them.`, used[resource] * unit),
  ];
  return [
    gauge('instances', 'Instances of all LRPs by state.', labelled('state', instances)),
    gauge('tasks', 'Unfinished tasks by state.', labelled('state', tasks)),
    gauge('cells', 'Cells by status.', labelled('status', cells)),
    gauge('cluster_held', '1 while the cluster waits for `skep resume`.', Number(isHeld(state))),
    ...both('memory_bytes', 'Memory', 'memoryMb', MIB),
    ...both('disk_bytes', 'Disk', 'diskMb', MIB),
    ...both('containers', 'Container slots', 'containers', 1),
    ...serviceMetrics(state),
    ...jobMetrics(state),
    ...problemMetrics(state),
  ];
}
