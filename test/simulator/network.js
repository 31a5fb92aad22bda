import { EventEmitter } from 'node:events';
import { linkOver } from '../../src/platform/link/link.js';

/** One end of a connection, with as much of a WebSocket as a link uses. Frames arrive in order, late, or never. */
class Socket extends EventEmitter {
  bufferedAmount = 0;
  #inbox = [];
  #lastArrivalMs = 0;

  constructor(process, connection) {
    super();
    Object.assign(this, { process, connection });
  }

  send(data, sent) {
    this.#transmit((peer) => peer.emit('message', Buffer.from(data), typeof data !== 'string'));
    if (sent) this.process.after(0, sent);
  }

  terminate() {
    this.#transmit((peer) => peer.emit('close'));
  }

  #transmit(arrive) {
    const { connection, peer } = this;
    const { time, chance } = connection;
    // As with TCP, nothing arrives after something that was lost.
    if ((connection.broken ||= connection.isCut())) return;
    const latencyMs = chance.percent(connection.lateness()) ? chance.upTo(2500) : chance.upTo(3);
    this.#lastArrivalMs = Math.max(this.#lastArrivalMs, time.nowMs + latencyMs);
    peer.#inbox.push(arrive);
    peer.process.after(this.#lastArrivalMs - time.nowMs, () => peer.#inbox.shift()(peer));
  }
}

function connect(processes, conditions) {
  const connection = { ...conditions, broken: false };
  const [near, far] = processes.map((process) => new Socket(process, connection));
  [near.peer, far.peer] = [far, near];
  return [near, far];
}

/** Keeps the link of a cell or a router for as long as its process lives. `linked` is given each new link. */
export function keepLinked(member, role, handlers) {
  const { simulation, process } = member;
  const { time, chance, server } = simulation;
  const again = () => process.after(50 + chance.upTo(950), dial);
  function dial() {
    if (member.isCut || !server.isServing) return again();
    const conditions = { time, chance, isCut: () => member.isCut, lateness: () => (simulation.faulty ? 2 : 0) };
    const [near, far] = connect([process, server.process], conditions);
    member.socket = near;
    const closed = () => (handlers.closed?.(), again());
    const link = linkOver(near, { ...handlers, closed }, { clock: process.clock, silentHeartbeats: 3 });
    server.accept(role, far);
    handlers.linked(link);
  }
  dial();
}
