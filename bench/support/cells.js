// Simulated cells on the real link protocol. They run nothing: an instance is running at once, and a task has succeeded.
import { once } from 'node:events';
import { WebSocket } from 'ws';

const NETWORK = {
  address: '127.0.0.1',
  instanceAddress: '127.0.0.1',
  ports: [{ containerPort: 8080, hostPort: 61_000 }],
};
const SUCCESS = { failed: false, reason: '', retryable: false, stopped: false, exitCode: 0, result: '', lastLines: [] };

const reportOf = ({ id, subject }) =>
  subject.kind === 'task'
    ? { id, subject, state: 'completed', outcome: SUCCESS }
    : { id, subject, state: 'running', network: NETWORK, routable: true };

export class SimulatedCells {
  ordered = 0;
  #sockets = [];
  #heartbeats = setInterval(() => this.#sockets.forEach((socket) => socket.send('[]')), 1000);

  async link(url, containers) {
    const socket = new WebSocket(`${url}/api/v1/link/cell`, { perMessageDeflate: false });
    await once(socket, 'open');
    const number = this.#sockets.push(socket) - 1;
    const id = `cell-${number}`;
    const cell = {
      ...{ id, folderId: id, zone: `zone-${number % 3}`, address: '127.0.0.1', schemes: [], tags: [], labels: {} },
      capacity: { memoryMb: 1_000_000, diskMb: 1_000_000, containers },
      stacks: [{ name: 'host', host: true }],
    };
    socket.send(JSON.stringify([{ kind: 'hello', version: 1, cell, containers: [] }]));
    socket
      .on('error', () => {})
      .on('message', (data) => {
        const orders = JSON.parse(data).filter(({ kind }) => kind === 'run');
        this.ordered += orders.length;
        if (orders.length > 0)
          socket.send(JSON.stringify(orders.map((one) => ({ kind: 'report', report: reportOf(one) }))));
      });
  }

  cut(count) {
    for (const socket of this.#sockets.splice(0, count)) socket.terminate();
  }

  close() {
    clearInterval(this.#heartbeats);
    this.cut(Infinity);
  }
}
