import { getApp } from '../api/apps/apps.js';
import type { ActualLRP } from '../model/schemas.js';
import { formatAddress } from '../platform/addresses.js';
import { AttributeError, type DataSourceDefinition, field, type Fields } from '../plugin/index.js';
import type { Connection } from './connection.js';

function dataSource<Schema extends Fields>(
  definition: DataSourceDefinition<Schema, Connection>,
): DataSourceDefinition<Schema, Connection> {
  return definition;
}

export const cellsDataSource = dataSource({
  schema: {
    zone: field.string({ description: 'Only the cells in this zone.' }),
    ids: field.list(field.string(), { computed: true }),
    cells: field.list(
      field.object({
        id: field.string(),
        zone: field.string(),
        memory_mb: field.number(),
        disk_mb: field.number(),
        containers: field.number(),
        tags: field.list(field.string()),
      }),
      { computed: true },
    ),
  },
  async read({ zone }, { client, signal }) {
    const cells = (await client.bbs.cells({ signal }))
      .filter((cell) => zone === undefined || cell.zone === zone)
      .sort((one, other) => (one.cellId < other.cellId ? -1 : 1))
      .map(({ cellId, zone, capacity, placementTags }) => ({
        id: cellId,
        zone,
        memory_mb: capacity?.memoryMb,
        disk_mb: capacity?.diskMb,
        containers: capacity?.containers,
        tags: placementTags,
      }));
    return { id: 'cells', ids: cells.map(({ id }) => id), cells };
  },
});

function addressOf({ actualLrpNetInfo: net }: ActualLRP): string {
  return net?.ports[0] ? formatAddress({ host: net.address, port: net.ports[0].hostPort }) : '';
}

async function processGuidsOf({ api }: Connection, app: string, service: string | undefined): Promise<string[]> {
  const { services } = await api.call(getApp, { app, instances: 0 });
  const chosen = services.filter(({ name }) => service === undefined || name === service);
  if (service !== undefined && chosen.length === 0)
    throw new AttributeError('service', `${app} has no service "${service}"`);
  return chosen.map(({ processGuid }) => processGuid);
}

export const instancesDataSource = dataSource({
  schema: {
    app: field.string({ description: "Only this app's instances." }),
    service: field.string({ description: "With app: only this service's." }),
    process_guid: field.string({ description: "Only this LRP's." }),
    domain: field.string({ description: 'Only those in this domain.' }),
    addresses: field.list(field.string(), { computed: true, description: 'HOST:PORT of each that runs.' }),
    instances: field.list(
      field.object({
        process_guid: field.string(),
        index: field.number(),
        state: field.string(),
        cell_id: field.string(),
        address: field.string(),
        crash_count: field.number(),
      }),
      { computed: true },
    ),
  },
  validate({ app, service, process_guid }) {
    if (service !== undefined && app === undefined) throw new AttributeError('service', 'needs an app');
    if (process_guid !== undefined && app !== undefined)
      throw new AttributeError('app', 'does not go with process_guid');
  },
  async read({ app, service, process_guid, domain }, { client, signal }) {
    const guids = app === undefined ? [process_guid] : await processGuidsOf(client, app, service);
    const lists = await Promise.all(
      guids.map((processGuid) => client.bbs.actualLrps({ processGuid, domain }, { signal })),
    );
    const instances = lists
      .flat()
      .map((lrp) => ({
        process_guid: lrp.actualLrpKey?.processGuid ?? '',
        index: lrp.actualLrpKey?.index ?? 0,
        state: lrp.state,
        cell_id: lrp.actualLrpInstanceKey?.cellId ?? '',
        address: addressOf(lrp),
        crash_count: lrp.crashCount,
      }))
      .sort((one, other) => one.process_guid.localeCompare(other.process_guid) || one.index - other.index);
    const running = instances.filter(({ state, address }) => state === 'RUNNING' && address);
    return { id: 'instances', instances, addresses: running.map(({ address }) => address) };
  },
});
