import { ROUTER_FEATURES } from '../../src/api/features.js';
import { ROUTER_LINK_VERSION } from '../../src/api/routing/link.js';
import { secretKey } from '../../src/api/routing/routes.js';
import { secretNameFor } from '../../src/core/certificates/records.js';
import { keepLinked } from './network.js';
import { Process } from './time.js';

const newTable = () => ({ processes: new Map(), certificates: new Map() });

/** A pretended router on a real link. Like a real one it keeps its last table, through a restart too. */
export class Router {
  isCut = false;
  #table = newTable();

  constructor(simulation, id, number) {
    Object.assign(this, { simulation, id, address: `192.0.2.${number}` });
  }

  routesTo(instanceGuid) {
    const slots = [...this.#table.processes.values()].flatMap((byIndex) => [...byIndex.values()]);
    return this.process.alive && slots.flat().some(({ id }) => id === instanceGuid);
  }

  /** With its `pem` and `challenge`. */
  certificateOf(host) {
    return this.#table.certificates.get(secretKey(secretNameFor(host))) ?? {};
  }

  start() {
    if (this.process?.alive) return;
    const { time, checks } = this.simulation;
    this.process = new Process(time);
    const router = { name: this.id, internalHost: this.address, httpPort: 80, tlsPort: 443, features: ROUTER_FEATURES };
    let [link, table] = [];
    keepLinked(this, 'router', {
      linked(opened) {
        [link, table] = [opened, newTable()];
        link.send({ kind: 'hello', version: ROUTER_LINK_VERSION, router });
        link.send({ kind: 'condition', unreachable: [], ports: [] });
      },
      message: ({ serial, whole, changes }) => {
        apply(table, changes);
        if (whole && this.#table !== table) {
          this.#table = table;
          checks.stops.isBack(this);
        }
        link.send({ kind: 'applied', serial, busy: [] });
      },
    });
  }

  kill() {
    this.process.kill();
    this.socket?.terminate();
  }
}

function apply({ processes, certificates }, changes) {
  for (const { guid, routes } of changes.processes) {
    if (routes.length === 0) processes.delete(guid);
    else if (!processes.has(guid)) processes.set(guid, new Map());
  }
  for (const { guid, index, endpoints } of changes.slots) processes.get(guid)?.set(index, endpoints);
  for (const entry of changes.certificates) certificates.set(entry.key, entry);
}
