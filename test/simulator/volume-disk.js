import { PASS } from '../../src/api/volumes/link.js';
import { VolumeAgent } from '../../src/cell/volumes/agent.js';
import { sleep } from '../../src/platform/clock.js';
import { splitLines } from '../../src/platform/lines.js';

const WRITE_MS = 300;
const linesOf = (stream) => splitLines(stream.iterator({ destroyOnReturn: false }));
const emptyCopy = (id) => ({ id, generation: 0, origin: 'new', writes: 0 });

/**
 * A machine's copies of volumes, under the real agent. A copy's data is its `origin`, which a restore changes, and the
 * number of `writes` made since. The disk outlives the cell's process.
 */
export class VolumeDisk {
  /** By volume. */
  live = new Map();
  kept = [];
  /** By operation. */
  staged = new Map();
  #holders = new Map();
  #agent;
  #process;

  constructor(machine) {
    Object.assign(this, { machine, simulation: machine.simulation });
  }

  /** A workload writes from when it runs until it has ended, and once more as it ends. */
  follow(workload) {
    const { time, checks } = this.simulation;
    const [{ id } = {}] = workload.work.policy?.volumes ?? [];
    if (id === undefined) return;
    if (workload.isLive) {
      const copy = this.live.get(id) ?? emptyCopy(id);
      this.live.set(id, copy);
      this.#holders.set(workload, copy);
      checks.volumes.started(copy, this.machine);
      const write = () => workload.isLive && (checks.volumes.write(copy), time.after(WRITE_MS, write));
      write();
    } else if (this.#holders.has(workload)) {
      checks.volumes.write(this.#holders.get(workload));
      this.#holders.delete(workload);
    }
    this.#process.after(0, () => this.#agent.review());
  }

  get inUse() {
    return [...this.#holders.values()];
  }

  get all() {
    return [...this.live.values(), ...this.kept];
  }

  newAgent(process) {
    this.#process = process;
    const isHeld = (id) => this.inUse.some((copy) => copy.id === id);
    const disk = {
      copies: () => this.all.map(({ id, generation, kept }) => ({ id, generation, kept })),
      isHeld,
      setAside: (id) => this.#keep(id, 'set-aside'),
      operations: () => [...this.staged.keys()],
      discardOperation: (operation) => this.staged.delete(operation),
    };
    const handlers = {
      restore: async ({ operation, generation, volumes }, { signal }) => {
        await this.#work(3000, signal);
        this.staged.set(
          operation,
          volumes.map((id) => ({ id, generation, origin: operation, writes: 0 })),
        );
      },
      swap: async ({ operation, generation, volumes }, { signal }) => {
        await this.#work(500, signal);
        if (volumes.every((id) => this.live.get(id)?.generation === generation)) return;
        while (volumes.some(isHeld)) await this.#work(100, signal);
        if (this.staged.get(operation)?.[0]?.generation !== generation) throw new Error('the staged data is gone');
        for (const copy of this.staged.get(operation)) {
          this.#keep(copy.id, 'replaced');
          this.live.set(copy.id, copy);
        }
        this.staged.delete(operation);
        await this.#work(500, signal);
      },
    };
    const logger = { info() {}, warn: (_, message) => this.simulation.checks.fail(message) };
    return (this.#agent = new VolumeAgent({ disk, handlers, clock: process.clock, logger }));
  }

  serve(request, stream) {
    const labels = request.volumes?.map((id) => ({ id }));
    const kinds = {
      'volume-measure': async () => stream.resume().end(`${JSON.stringify({ labels, bytes: 1 })}\n`),
      'volume-send': () => this.#send(request, stream),
      'volume-receive': () => this.#agent.inTurn(request.operation, () => this.#receive(request, stream)),
    };
    kinds[request.kind]().catch((error) => stream.destroy(error));
  }

  /** It does not look whether the service has stopped, so the server alone must see to that. */
  async #send({ labels }, stream) {
    for await (const line of linesOf(stream)) {
      const data = JSON.stringify(labels.map(({ id }) => this.live.get(id) ?? emptyCopy(id)));
      await this.#work(1000);
      stream.write(`${data}\n`);
      if (line === PASS.last) return stream.resume().end();
    }
  }

  async #receive({ operation, generation }, stream) {
    this.staged.set(operation, []);
    let [passes, copies] = [0, []];
    for await (const line of linesOf(stream)) {
      copies = JSON.parse(line);
      await this.#work(300);
      stream.write(`${JSON.stringify({ bytes: 1, passes: ++passes })}\n`);
    }
    await this.#work(300);
    this.staged.set(
      operation,
      copies.map((copy) => ({ ...copy, generation })),
    );
    stream.end();
  }

  #work(mostMs, signal) {
    return sleep(this.#process.clock, 1 + this.simulation.chance.upTo(mostMs), signal);
  }

  #keep(id, cause) {
    const kept = { copy: String(this.kept.length), cause, at: new Date(0).toISOString() };
    if (this.live.has(id)) this.kept.push(Object.assign(this.live.get(id), { kept }));
    this.live.delete(id);
  }
}
