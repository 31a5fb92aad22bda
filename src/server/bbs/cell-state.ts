// Diego's tools ask each cell's rep for its state. skep's cells listen on no port, so the server answers for them.
import type { IncomingMessage } from 'node:http';
import { withoutUrlCredentials } from '../../api/url-secrets.js';
import { type Cell, cells, isMissing } from '../../core/cells/cells.js';
import { diegoService } from '../../core/reps/reps.js';
import type { State } from '../../core/state/state.js';
import type { DesiredLRP, TaskDefinition } from '../../model/schemas.js';
import type { Engine } from '../engine/engine.js';
import { HttpError } from '../http/http-error.js';
import type { Route } from '../http/route.js';
import { sendJson } from '../http/write.js';

/** At the address by which the caller reached the server, which therefore works for it and fits the certificate. */
export function repUrlOf({ headers, socket }: IncomingMessage, cellId: string): string {
  return `${'encrypted' in socket ? 'https' : 'http'}://${headers.host}/rep/${encodeURIComponent(cellId)}`;
}

/** An instance that outlives its LRP has no definition. */
function demandsOf(definition: DesiredLRP | TaskDefinition | undefined): object {
  return {
    PlacementTags: definition?.placementTags ?? [],
    VolumeDrivers: definition?.volumeMounts.map(({ driver }) => driver) ?? [],
    RootFs: withoutUrlCredentials(definition?.rootFs ?? ''),
    MaxPids: definition?.maxPids ?? 0,
  };
}

function providersOf({ description: { stacks, schemes } }: Cell): object {
  const fixedSet = (offered: typeof stacks): object => ({
    type: 'fixed_set',
    set: Object.fromEntries(offered.map(({ name }) => [name, {}])),
  });
  return {
    preloaded: fixedSet(stacks),
    'preloaded+layer': fixedSet(stacks.filter(({ host }) => !host)),
    ...Object.fromEntries(schemes.map((scheme) => [scheme, { type: 'arbitrary' }])),
  };
}

/** A rep's `CellState`, from the ledger that placement uses. */
function cellStateOf(state: State, cell: Cell, repUrl: string): object {
  const { id, zone, capacity, tags } = cell.description;
  const { instances, tasks, usage, starting } = state.ledger(id);
  return {
    rep_url: repUrl,
    cell_id: id,
    cell_index: 0,
    RootFSProviders: providersOf(cell),
    AvailableResources: {
      MemoryMB: capacity.memoryMb - usage.memoryMb,
      DiskMB: capacity.diskMb - usage.diskMb,
      Containers: capacity.containers - usage.containers,
    },
    TotalResources: { MemoryMB: capacity.memoryMb, DiskMB: capacity.diskMb, Containers: capacity.containers },
    LRPs: [...instances].map((instance) => ({
      instance_guid: instance.instanceGuid,
      process_guid: instance.processGuid,
      index: instance.index,
      domain: instance.domain,
      ...demandsOf(state.desired.get(instance.processGuid)?.message),
      MemoryMB: instance.notes?.reservation?.memoryMb ?? 0,
      DiskMB: instance.notes?.reservation?.diskMb ?? 0,
      state: instance.state,
    })),
    Tasks: [...tasks].map((task) => ({
      TaskGuid: task.taskGuid,
      Domain: task.domain,
      ...demandsOf(task.message.taskDefinition),
      MemoryMB: task.needs.reservation.memoryMb,
      DiskMB: task.needs.reservation.diskMb,
      state: 'Running',
      failed: false,
    })),
    StartingContainerCount: starting,
    Zone: zone,
    Evacuating: cell.drain !== undefined,
    VolumeDrivers: [],
    // Diego's auctioneer asks every listed cell, and passes over one that requires a tag which the work lacks.
    PlacementTags: diegoService(state)?.hasAuctioneer ? [...tags, 'skep'] : tags,
    OptionalPlacementTags: [],
    ProxyMemoryAllocationMB: 0,
  };
}

export function cellStateRoute(engine: Engine): Route {
  return {
    method: 'GET',
    path: '/rep/:cell/state',
    roles: ['reader'],
    scope: 'cluster',
    async handle({ request, response, params }) {
      const id = params.cell!;
      const found = await engine.read((state) =>
        isMissing(state, id) || !cells.get(state, id)
          ? undefined
          : cellStateOf(state, cells.get(state, id)!, repUrlOf(request, id)),
      );
      if (!found) throw new HttpError(404, 'ResourceNotFound', `the cluster has no cell ${id}, or has lost it`);
      sendJson(response, 200, found);
    },
  };
}
