import { serviceOfVolume } from '../../src/api/volumes/operations.js';
import { ownerOf } from '../../src/core/apps/process-guids.js';
import { cells } from '../../src/core/cells/cells.js';
import { namedServices } from '../../src/core/network/services.js';
import { routers } from '../../src/core/routing/routers.js';
import { routableIn } from '../../src/core/routing/table.js';
import { copiesIn } from '../../src/core/state/records.js';
import { unfinishedOperations, volumeOperations } from '../../src/core/volumes/operations.js';
import { DRAIN_MS } from '../../src/server/routers/held-stops.js';

/** A service that stops for a move is away meanwhile, so the server waits less. */
const HURRIED_MS = 1000;

/** No instance is told to stop while a router or a caller's cell still sends it traffic, within the server's patience. */
export class StopChecks {
  /** By instance guid: when it was taken out of routing. */
  #withdrawnMs = new Map();
  /** By instance guid: the apps that were allowed to call it at that moment. */
  #callers = new Map();
  /** By the guid of an instance that takes traffic: since when. */
  #servingMs = new Map();
  /** As committed. A caller that is no longer allowed is not waited for. */
  #services = new Map();
  /** The cells and routers that the server has given up on, and that have not had a whole table since. */
  #lost = new Set();
  /** The services that an operation stops. */
  #hurried = new Set();

  constructor(simulation) {
    this.simulation = simulation;
  }

  /** A commit may have landed without the server that made it hearing so. */
  loaded(state) {
    this.#services = new Map(namedServices.all(state));
    const slots = [...state.processes.values()].flatMap((process) => [...process.slots.values()]);
    const serving = slots.flatMap(routableIn).map(({ instanceGuid }) => instanceGuid);
    for (const id of this.#servingMs.keys()) if (!serving.includes(id)) this.#servingMs.delete(id);
    // A new server cannot know of an instance that has lost its record, and stops it as soon as its cell names it.
    const recorded = slots.flatMap(copiesIn).map(({ instanceGuid }) => instanceGuid);
    for (const id of this.#withdrawnMs.keys()) if (!recorded.includes(id)) this.#withdrawnMs.delete(id);
    for (const table of [cells, routers])
      for (const [id, { status }] of table.all(state)) if (status === 'lost') this.#lost.add(id);
    for (const { service } of unfinishedOperations(state).values()) this.#hurried.add(service);
  }

  notice(change) {
    if ((cells.owns(change) || routers.owns(change)) && change.after?.status === 'lost') this.#lost.add(change.key);
    if (namedServices.owns(change)) this.#services.set(change.key, change.after);
    const operation = volumeOperations.owns(change) && change.after;
    if (operation?.phase === 'stopping') this.#hurried.add(operation.service);
    else if (operation?.endedAt) this.#hurried.delete(operation.service);
    if (change.kind !== 'slot') return;
    const { nowMs } = this.simulation.time;
    const owner = ownerOf(change.processGuid);
    const [was, is] = [change.before, change.after].map((slot) => routableIn(slot).map((copy) => copy.instanceGuid));
    for (const id of was.filter((one) => !is.includes(one))) {
      this.#withdrawnMs.set(id, nowMs);
      this.#callers.set(id, this.#allowedToCall(`${owner?.app}/${owner?.name}`));
      this.#servingMs.delete(id);
    }
    for (const id of is.filter((one) => !was.includes(one))) {
      this.#withdrawnMs.delete(id);
      this.#servingMs.set(id, nowMs);
    }
  }

  isLost({ id }) {
    return this.#lost.has(id);
  }

  isBack({ id }) {
    this.#lost.delete(id);
  }

  received(machine, id) {
    const { machines, routers = [], time, checks } = this.simulation;
    const serving = machine.live.find(({ report, stopping }) => report.id === id && report.routable && !stopping);
    const isHurried = serving?.work.policy.volumes.some((volume) => this.#hurried.has(serviceOfVolume(volume.id)));
    if (!serving || !(time.nowMs - this.#withdrawnMs.get(id) < (isHurried ? HURRIED_MS : DRAIN_MS))) return;
    checks.count('stop checked');
    const users = [
      ...routers.filter((router) => router.routesTo(id)),
      ...machines.filter((one) => this.#calls(one, id)),
    ];
    const user = users.find((one) => !this.isLost(one));
    if (user) checks.fail(`${id} is stopped while ${user.id} still sends it traffic`);
  }

  #allowedToCall(name) {
    const service = this.#services.get(name);
    return service ? [service.app, ...service.allow] : [];
  }

  /** Only an instance that has served since before then counts: a newer one starts with the rules as they are now. */
  #calls({ network: { plan }, live }, id) {
    const apps = this.#allowedToCall(plan.instances.get(id)?.service).filter((app) =>
      this.#callers.get(id).includes(app),
    );
    const isOlder = (caller) => this.#servingMs.get(caller) < this.#withdrawnMs.get(id);
    return live.some(({ work, report }) => isOlder(report.id) && apps.includes(work.policy.owner?.app));
  }
}
