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
  #cells = [];
  #heartbeats = setInterval(() => {
    for (const { socket } of this.#cells) if (socket?.readyState === WebSocket.OPEN) socket.send('[]');
  }, 1000);

  /** With `remembers`, the cells keep a list of their instances, for `redial`. */
  constructor({ remembers = false } = {}) {
    this.remembers = remembers;
  }

  async link(url, containers) {
    const number = this.#cells.length;
    const id = `cell-${number}`;
    const description = {
      ...{ id, folderId: id, zone: `zone-${number % 3}`, address: '127.0.0.1', schemes: [], tags: [], labels: {} },
      capacity: { memoryMb: 1_000_000, diskMb: 1_000_000, containers },
      stacks: [{ name: 'host', host: true }],
    };
    this.#cells.push({ description, held: [] });
    await this.#dial(url, this.#cells[number]);
  }

  /** All dial at once, and list what they hold. Resolves when the server has welcomed each. */
  async redial(url) {
    await Promise.all(this.#cells.map(async (cell) => (await this.#dial(url, cell)).welcomed));
  }

  async #dial(url, cell) {
    const socket = (cell.socket = new WebSocket(`${url}/api/v1/link/cell`, { perMessageDeflate: false }));
    await once(socket, 'open');
    const hello = JSON.stringify({ kind: 'hello', version: 1, cell: cell.description });
    socket.send(`[${hello.slice(0, -1)},"containers":[${cell.held.join()}]}]`);
    let welcome;
    const welcomed = new Promise((resolve) => (welcome = resolve));
    socket
      .on('error', () => {})
      .on('message', (data) => {
        const messages = JSON.parse(data);
        if (messages.some(({ kind }) => kind === 'welcome')) welcome();
        const reports = messages.filter(({ kind }) => kind === 'run').map((one) => JSON.stringify(reportOf(one)));
        this.ordered += reports.length;
        if (this.remembers) cell.held.push(...reports);
        if (reports.length > 0) socket.send(`[${reports.map((report) => `{"kind":"report","report":${report}}`)}]`);
      });
    return { welcomed };
  }

  cut(count) {
    for (const { socket } of this.#cells.splice(0, count)) socket.terminate();
  }

  close() {
    clearInterval(this.#heartbeats);
    this.cut(Infinity);
  }
}
