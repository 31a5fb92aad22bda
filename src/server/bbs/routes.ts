import { type Cell, cells } from '../../core/cells/cells.js';
import { convergeLrps } from '../../core/convergence/lrps.js';
import { convergeTasks } from '../../core/convergence/tasks.js';
import { freshDomains, upsertDomain } from '../../core/domains.js';
import { allReps } from '../../core/reps/reps.js';
import { type Bytes, pack, packMessage, packText } from '../../core/state/bytes.js';
import { encode } from '../../model/messages.js';
import type { Convergence } from '../convergence.js';
import type { Engine } from '../engine/engine.js';
import type { Route } from '../http/route.js';
import { cellStateRoute, repUrlOf } from './cell-state.js';
import { decided } from './decide.js';
import { desiredRoutes } from './desired-routes.js';
import { eventRoutes } from './events/routes.js';
import { instanceListRoutes } from './instance-lists.js';
import { evacuationRoutes, instanceRoutes } from './instance-routes.js';
import { bareRpc, listOf, rpc } from './rpc.js';
import { taskRoutes } from './task-routes.js';

function presenceOf({ description }: Cell, repUrl: string): Bytes {
  const { id, zone, capacity, stacks, schemes, tags, labels } = description;
  const properties = stacks.map(({ name }) => name);
  const rootfsProviders = [{ name: 'preloaded', properties }, ...schemes.map((name) => ({ name }))];
  return pack(
    encode('CellPresence', {
      cellId: id,
      repAddress: repUrl,
      repUrl,
      zone,
      capacity,
      rootfsProviders,
      placementTags: tags,
      annotations: labels,
    }),
  );
}

/** Every route of Diego's BBS, of 2016 and of today. */
export function bbsRoutes(engine: Engine, convergence: Convergence): Route[] {
  return [
    bareRpc('/v1/ping', { roles: 'anyone' }, () => engine.read(() => packMessage('PingResponse', { available: true }))),
    bareRpc('/v1/domains/list', { roles: ['reader'] }, async () =>
      listOf(await engine.read((state, { nowNs }) => freshDomains(state, nowNs)), (domain) => packText(domain)),
    ),
    rpc('/v1/domains/upsert', { request: 'UpsertDomainRequest' }, ({ domain, ttl }, call) =>
      decided(engine, call, (state, context) => upsertDomain(state, domain, ttl, context)),
    ),
    ...([undefined, 'GET'] as const).map((method) =>
      bareRpc('/v1/cells/list.r1', { method, roles: ['reader'] }, async ({ request }) =>
        listOf(
          await engine.read((state) => [
            ...[...cells.all(state).values()].filter(({ status }) => status !== 'lost'),
            ...allReps(state),
          ]),
          (cell) =>
            'description' in cell
              ? presenceOf(cell, repUrlOf(request, cell.description.id))
              : packMessage('CellPresence', cell),
        ),
      ),
    ),
    cellStateRoute(engine),
    bareRpc('/v1/lrps/converge', {}, () => convergence.pass(convergeLrps).then(() => '')),
    rpc('/v1/tasks/converge', { request: 'ConvergeTasksRequest', era: '2016' }, async (request) => {
      const { kickTaskDuration: kickNs, expirePendingTaskDuration, expireCompletedTaskDuration } = request;
      await convergence.pass(
        convergeTasks({
          kickNs,
          expirePendingNs: expirePendingTaskDuration,
          expireCompletedNs: expireCompletedTaskDuration,
        }),
      );
      return '';
    }),
    ...desiredRoutes(engine),
    ...instanceListRoutes(engine),
    ...instanceRoutes(engine),
    ...evacuationRoutes(engine),
    ...taskRoutes(engine),
    ...eventRoutes(engine),
  ];
}
