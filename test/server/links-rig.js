// The server's end of cell links, on the engine rig's clock. The cells are whatever a test says.
import { LINK_VERSION } from '../../src/api/link.js';
import { cells } from '../../src/core/cells/cells.js';
import { CellLinks } from '../../src/server/cells/cell-links.js';
import { Liveness } from '../../src/server/cells/liveness.js';
import { NetworkLinks } from '../../src/server/cells/network-links.js';
import { controllersFor } from '../../src/server/controllers.js';
import { aCell } from '../support/world.js';
import { idle, rig } from './engine-rig.js';

export async function linksRig({ shared = false, lostAfterMs = 10_000, released = () => undefined } = {}) {
  const cluster = rig({ shared });
  const server = cluster.addServer(controllersFor({ placement: true, convergence: true }));
  const { engine, clock, logger } = server;
  const network = new NetworkLinks({ engine, clock, logger });
  const liveness = new Liveness({ engine, clock, logger, lostAfterMs });
  const links = new CellLinks({ engine, logger, liveness, network, routers: { released } });
  await engine.start();

  /** The cell's side of a link that has said hello. */
  async function connect(id, hello = { kind: 'hello', version: LINK_VERSION, cell: aCell(id), containers: [] }) {
    const cell = { orders: [], closedBy: undefined };
    links.accept({ role: 'cell', name: id }, (handlers) => {
      function close(reason) {
        if (cell.closedBy) return;
        cell.closedBy = reason;
        handlers.closed(reason);
      }
      cell.beat = handlers.heard;
      cell.say = (message) => {
        try {
          if (!cell.closedBy) handlers.message(message);
        } catch (error) {
          close(error.message);
        }
      };
      return { send: (order) => cell.closedBy || cell.orders.push(order), close };
    });
    cell.say(hello);
    await idle();
    return cell;
  }

  const statuses = () => [...cells.all(engine.peek())].map(([id, { status }]) => `${id} ${status}`);
  return { ...cluster, server, engine, connect, statuses };
}
