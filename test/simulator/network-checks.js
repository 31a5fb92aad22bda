import { isDeepStrictEqual } from 'node:util';
import { ownerOf } from '../../src/core/apps/process-guids.js';
import { cellBlocks } from '../../src/core/cells/network.js';
import { namedServices } from '../../src/core/network/services.js';
import { routableIn } from '../../src/core/routing/table.js';

const TABLES = [cellBlocks, namedServices];

/** By instance guid: the service and the address of each instance that takes traffic. */
function healthyIn(state) {
  const healthy = new Map();
  for (const [processGuid, { slots }] of state.processes) {
    const { app, name } = ownerOf(processGuid) ?? {};
    for (const { instanceGuid, message } of app ? [...slots.values()].flatMap(routableIn) : [])
      healthy.set(instanceGuid, { service: `${app}/${name}`, host: message.actualLrpNetInfo.address });
  }
  return healthy;
}

const plainly = (map) => JSON.parse(JSON.stringify(Object.fromEntries(map)));

/** No two cells or services share an address, none changes, and each cell's view ends up as the records have it. */
export class NetworkChecks {
  /** By table and position. */
  #holders = new Map();

  constructor(simulation) {
    this.simulation = simulation;
  }

  loaded(state) {
    this.#holders.clear();
    for (const table of TABLES) for (const [key, after] of table.all(state)) this.#hold(table, key, after);
  }

  notice(change) {
    const { table, key, before, after } = change;
    if (!TABLES.includes(table)) return;
    const { checks } = this.simulation;
    if (before && after && before.position !== after.position) checks.fail(`the address of ${key} has changed`);
    if (before) this.#holders.delete(`${table.name} ${before.position}`);
    else checks.count('address given');
    if (after) this.#hold(table, key, after);
  }

  unsettled(state) {
    const { machines } = this.simulation;
    const healthy = healthyIn(state);
    const peers = new Map(machines.map(({ id, network }) => [id, network.description.wireguard.publicKey]));
    const blocks = new Map([...peers].map(([id, key]) => [id, [key, cellBlocks.get(state, id)?.position]]));
    for (const { id, live, network } of machines) {
      const apps = live.flatMap(({ work }) => work.policy?.owner?.app ?? []);
      const mayCall = ([, { app, allow }]) => apps.some((one) => one === app || allow.includes(one));
      const services = new Map([...namedServices.all(state)].filter(mayCall));
      const wanted = {
        block: cellBlocks.get(state, id)?.position ?? 'a block',
        peers: blocks,
        services: plainly(services),
        instances: new Map([...healthy].filter(([, { service }]) => services.has(service))),
      };
      const { plan } = network;
      const linked = [...plan.machines.values()].flatMap(({ peer }) => peer ?? []);
      const known = {
        block: plan.settings?.block,
        peers: new Map(linked.map(({ cellId, publicKey, block }) => [cellId, [publicKey, block]])),
        services: plainly(plan.services),
        instances: new Map([...plan.instances].map(([guid, { service, host }]) => [guid, { service, host }])),
      };
      const wrong = Object.keys(wanted).find((part) => !isDeepStrictEqual(wanted[part], known[part]));
      if (wrong) return `${id} has a wrong view of the network's ${wrong}`;
    }
    return undefined;
  }

  #hold(table, key, { position }) {
    const other = this.#holders.get(`${table.name} ${position}`);
    if (other !== undefined) this.simulation.checks.fail(`${key} and ${other} have the same address`);
    this.#holders.set(`${table.name} ${position}`, key);
  }
}
