import { PASS } from '../../src/api/volumes/link.js';
import { VolumeAgent } from '../../src/cell/volumes/agent.js';
import { sleep } from '../../src/platform/clock.js';
import { splitLines } from '../../src/platform/lines.js';

export const VOLUME = 'shop/db/data';
const WRITE_MS = 300;
const linesOf = (stream) => splitLines(stream.iterator({ destroyOnReturn: false }));

/**
 * A machine's copies of one volume, under the real agent. A copy's data is its `origin`, which a restore changes, and
 * the number of `writes` made since. The disk outlives the cell's process.
 */
export class VolumeDisk {
  live;
  kept = [];
  staged = new Map();
  #holders = new Map();
  #agent;
  #process;

  constructor(machine) {
    Object.assign(this, { machine, simulation: machine.simulation });
  }

  /** A workload writes from when it runs until it has ended, and once more as it ends. */
  follow(workload) {
    const { time, ledger } = this.simulation;
    if (workload.work.policy.volumes.length === 0) return;
    if (workload.isLive) {
      const copy = (this.live ??= { generation: 0, origin: 'new', writes: 0 });
      this.#holders.set(workload, copy);
      ledger.started(copy, this.machine);
      const write = () => workload.isLive && (ledger.write(copy), time.after(WRITE_MS, write));
      write();
      this.#process.after(0, () => this.#agent.review());
    } else if (this.#holders.has(workload)) {
      ledger.write(this.#holders.get(workload));
      this.#holders.delete(workload);
      this.#process.after(0, () => this.#agent.review());
    }
  }

  get inUse() {
    return [...this.#holders.values()];
  }

  newAgent(process) {
    this.#process = process;
    const described = ({ generation }, kept) => ({ id: VOLUME, generation, kept });
    const disk = {
      copies: () => [
        ...(this.live ? [described(this.live)] : []),
        ...this.kept.map((copy) => described(copy, copy.kept)),
      ],
      isHeld: () => this.#holders.size > 0,
      setAside: () => this.#keep('set-aside'),
      operations: () => [...this.staged.keys()],
      discardOperation: (operation) => this.staged.delete(operation),
    };
    const handlers = {
      restore: async ({ operation, generation }, { signal }) => {
        await this.#work(3000, signal);
        this.staged.set(operation, { generation, origin: operation, writes: 0 });
      },
      swap: async ({ operation, generation }, { signal }) => {
        await this.#work(500, signal);
        if (this.live?.generation === generation) return;
        while (this.#holders.size > 0) await this.#work(100, signal);
        if (this.staged.get(operation)?.generation !== generation) throw new Error('the staged data is gone');
        this.#keep('replaced');
        this.live = this.staged.get(operation);
        this.staged.delete(operation);
        await this.#work(500, signal);
      },
    };
    const logger = { info() {}, warn: (_, message) => this.simulation.checks.fail(message) };
    return (this.#agent = new VolumeAgent({ disk, handlers, clock: process.clock, logger }));
  }

  serve(request, stream) {
    const kinds = {
      'volume-measure': async () => stream.resume().end(`${JSON.stringify({ labels: [{ id: VOLUME }], bytes: 1 })}\n`),
      'volume-send': () => this.#send(stream),
      'volume-receive': () => this.#agent.inTurn(request.operation, () => this.#receive(request, stream)),
    };
    kinds[request.kind]().catch((error) => stream.destroy(error));
  }

  /** It does not look whether the service has stopped, so the server alone must see to that. */
  async #send(stream) {
    for await (const line of linesOf(stream)) {
      const { origin = 'new', writes = 0 } = this.live ?? {};
      await this.#work(1000);
      stream.write(`${JSON.stringify({ origin, writes })}\n`);
      if (line === PASS.last) return stream.resume().end();
    }
  }

  async #receive({ operation, generation }, stream) {
    this.staged.set(operation, {});
    let [passes, data] = [0];
    for await (const line of linesOf(stream)) {
      data = JSON.parse(line);
      await this.#work(300);
      stream.write(`${JSON.stringify({ bytes: 1, passes: ++passes })}\n`);
    }
    await this.#work(300);
    this.staged.set(operation, { ...data, generation });
    stream.end();
  }

  #work(mostMs, signal) {
    return sleep(this.#process.clock, 1 + this.simulation.chance.upTo(mostMs), signal);
  }

  #keep(cause) {
    const kept = { copy: String(this.kept.length), cause, at: new Date(0).toISOString() };
    if (this.live) this.kept.push(Object.assign(this.live, { kept }));
    this.live = undefined;
  }
}
