import { linkOver } from '../../src/platform/link/link.js';
import { BuildResults } from '../../src/server/builds/results.js';
import { CellLinks } from '../../src/server/cells/cell-links.js';
import { Liveness } from '../../src/server/cells/liveness.js';
import { CertificateOrders } from '../../src/server/certificates/orders.js';
import { controllersFor } from '../../src/server/controllers.js';
import { Convergence } from '../../src/server/convergence.js';
import { Engine } from '../../src/server/engine/engine.js';
import { NetworkLinks } from '../../src/server/cells/network-links.js';
import { Routers } from '../../src/server/routers/routers.js';
import { VolumeTransfers } from '../../src/server/volumes/transfers.js';
import { BlobFolder } from './builds.js';
import { Process } from './time.js';

/** The real engine, controllers, links and convergence, on simulated time and a simulated disk. */
export class Server {
  wallClock = { offsetMs: 0 };
  /** The files of builds. They are no part of the store, so a standby that takes over has none. */
  files = new Set();
  #guids = 0;
  #sockets = [];

  constructor(simulation) {
    this.simulation = simulation;
  }

  get isServing() {
    return this.process.alive && this.engine.isServing;
  }

  start() {
    if (this.process?.alive) return;
    const { time, disk, checks, ca } = this.simulation;
    const process = (this.process = new Process(time, this.wallClock));
    const { clock } = process;
    const logger = {
      debug() {},
      info() {},
      warn() {},
      error: (fields, message) => checks.logged(message, fields),
      child: () => logger,
    };
    const engine = (this.engine = new Engine({
      store: disk.openFor(process),
      clock,
      logger,
      controllers: controllersFor({ placement: true, convergence: true }),
      newGuid: () => `guid-${++this.#guids}`,
      random: () => this.simulation.chance.upTo(999) / 1000,
      defer: (work) => process.after(0, work),
    }));
    // First, so that the checks have seen a commit before anything follows from it.
    checks.watch(engine);
    const routers = (this.routers = new Routers({ engine, clock, logger }));
    const network = new NetworkLinks({ engine, clock, logger });
    const liveness = new Liveness({ engine, clock, logger, lostAfterMs: 10_000 });
    this.cells = new CellLinks({ engine, clock, logger, liveness, network, routers });
    const parts = { engine, clock, logger, cells: this.cells, disk: { hasRoomForFiles: () => true } };
    this.builds = new BuildResults(parts, new BlobFolder(this.files, process));
    new CertificateOrders({ ...parts, routers }, ca?.toolsFor(process));
    new VolumeTransfers(parts);
    new Convergence({ engine, clock, logger }).runPeriodically();
    void engine.start();
  }

  kill() {
    this.process.kill();
    for (const socket of this.#sockets.splice(0)) socket.terminate();
  }

  accept(role, socket) {
    this.#sockets.push(socket);
    const { clock } = this.process;
    (role === 'cell' ? this.cells : this.routers).accept({ role: 'admin', name: 'admin' }, (handlers) =>
      linkOver(socket, handlers, { clock, silentHeartbeats: 8 }),
    );
  }

  /** Resolves to the decision, or to `undefined` if no answer came. After a kill it never resolves. */
  async execute(decide) {
    if (!this.isServing) return undefined;
    return this.engine.execute(decide).catch((error) => this.simulation.checks.threw(error));
  }
}
