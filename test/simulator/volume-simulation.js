import { applyManifest } from '../../src/core/apps/deploy/apply.js';
import { restart } from '../../src/core/apps/deploy/redeploy.js';
import { beginMove, beginOperation, cancelOperation } from '../../src/core/apps/volumes/begin.js';
import { chooseCell } from '../../src/core/apps/volumes/targets.js';
import { accept } from '../../src/core/decision.js';
import { volumeHomes } from '../../src/core/placement/volumes.js';
import { operationOn, volumeOperations } from '../../src/core/volumes/operations.js';
import { manifestOf } from '../support/world.js';
import { Checks } from './checks.js';
import { Disk } from './disk.js';
import { FAULTS } from './faults.js';
import { Machine } from './machine.js';
import { Server } from './server.js';
import { Chance, Time } from './time.js';
import { drain } from './users.js';

const SERVICE = 'shop/db';
const VOLUME = 'shop/db/data';
const TROUBLE_MS = 90_000;
const SETTLE_MS = 15 * 60_000;
const DB = { command: 'db', port: 5432, memory: '600MB', volumes: { data: 'data' } };

const outage = ({ chance }) => chance.upTo(chance.percent(60) ? 2000 : 30_000);

/** What may happen to the server, or to one of the two cells, in the middle of a phase. */
const BLOWS = {
  server: (simulation) =>
    simulation.chance.among([FAULTS.killServer, FAULTS.killServer, FAULTS.freezeServer, FAULTS.failCommits])(
      simulation,
    ),
  cell(simulation, machine) {
    const { chance, time } = simulation;
    const how = chance.among(['kill', 'kill', 'power', 'cut']);
    if (how === 'kill') machine.killCell();
    else if (how === 'power') machine.powerOff({ wiped: false });
    else machine.isCut = true;
    time.after(outage(simulation), () => (how === 'cut' ? (machine.isCut = false) : machine.startCell()));
  },
};

/** One database on three cells. It is moved, drained and, with every third seed, restored, with blows aimed at each phase. */
export class VolumeSimulation {
  time = new Time();
  faulty = false;
  /** Such as `move finishing source`, and `move done`. */
  seen = new Set();
  /** Of the last restore that is committed as done. */
  #origin = 'new';

  constructor(seed) {
    this.seed = seed;
    this.chance = new Chance(seed);
    this.checks = new Checks(this);
    this.checks.watch = (engine) => this.#watch(engine);
    this.disk = new Disk(this.time, this.chance);
    this.server = new Server(this);
    this.machines = ['a', 'b', 'c'].map((id, at) => new Machine(this, id, at + 1));
  }

  async run() {
    const { server, machines, time, chance, checks } = this;
    server.start();
    for (const machine of machines) machine.startCell();
    await time.runFor(2000);
    void server.execute((state, context) => applyManifest(state, manifestOf({ services: { db: DB } }), context));
    await time.runFor(5000);

    this.faulty = true;
    for (let atMs = 0; atMs < TROUBLE_MS; atMs += chance.upTo(8000)) time.after(atMs, () => this.#act());
    await time.runFor(TROUBLE_MS, () => checks.violation !== undefined);

    this.faulty = false;
    await time.runFor(31_000, () => checks.violation !== undefined);
    for (const machine of machines) void drain(this, machine, undefined);
    await time.runFor(SETTLE_MS, () => checks.violation !== undefined || !this.#unsettled());
    if (this.#unsettled()) checks.fail(`after healing, ${this.#unsettled()}`);
    return { violation: checks.violation, seen: this.seen };
  }

  #act() {
    const { server, chance, machines } = this;
    const machine = chance.among(machines);
    const move = (state, context) => beginMove(state, { service: SERVICE, cellId: machine.id }, context);
    const cancel = (state, context) => cancelOperation(state, operationOn(state, SERVICE)?.id, 'me', context);
    const restore = (state, context) => {
      const { value: cell } = chooseCell(state, SERVICE, machine.id);
      return cell
        ? beginOperation(state, { kind: 'restore', service: SERVICE, volumes: [VOLUME], cell }, context)
        : accept();
    };
    const redeploy = (state, context) => restart(state, { app: 'shop' }, context);
    if (chance.percent(8)) return drain(this, machine, { force: false, movesVolumes: `drain-${this.time.nowMs}` });
    if (chance.percent(15)) return machines.map((one) => drain(this, one, undefined));
    if (chance.percent(10)) return BLOWS.cell(this, machine);
    return server.execute(chance.among([move, move, move, move, cancel, redeploy, this.seed % 3 ? move : restore]));
  }

  #watch(engine) {
    // A commit may be made without the server that made it ever hearing so.
    const noteRestore = ({ id, kind, phase }) => {
      if (kind === 'restore' && phase === 'done' && !this.seen.has(id)) this.#origin = id;
      if (phase === 'done') this.seen.add(id).add(`${kind} done`);
    };
    engine.listen({
      serving: () => [...volumeOperations.all(engine.peek()).values()].forEach(noteRestore),
      committed: (applied) => {
        for (const change of applied.flatMap(({ changes }) => changes)) {
          if (change.kind === 'slot') this.#onlyTheVolumeIsRouted(change);
          if (!volumeOperations.owns(change) || !change.after) continue;
          noteRestore(change.after);
          if (!change.after.endedAt && this.faulty && this.chance.percent(30)) this.#aimAt(change.after);
        }
      },
    });
  }

  #onlyTheVolumeIsRouted({ after: { ordinary } }) {
    const machine = ordinary?.routable && this.machines.find(({ id }) => id === ordinary.cellId);
    const workload = machine && machine.live.find(({ report }) => report.id === ordinary.instanceGuid);
    if (workload && machine.volumes.live.get(VOLUME).origin !== this.#origin)
      this.checks.fail(`${machine.id} gets traffic with data that a restore has replaced`);
  }

  #aimAt({ kind, phase, from, cellId }) {
    const { chance, time, machines } = this;
    const victim = chance.among(['server', 'source', 'target']);
    const id = victim === 'target' ? cellId : (from ?? machines.find(({ volumes }) => volumes.live.has(VOLUME))?.id);
    time.after(chance.upTo(chance.percent(40) ? 10 : 800), () => {
      this.seen.add(`${kind} ${phase} ${victim}`);
      if (victim === 'server') BLOWS.server(this);
      else if (id)
        BLOWS.cell(
          this,
          machines.find((machine) => machine.id === id),
        );
    });
  }

  #unsettled() {
    const { server, machines, checks } = this;
    if (!server.isServing) return 'the server does not serve';
    const state = server.engine.peek();
    const unsettled = checks.volumes.unsettled(state);
    if (unsettled) return unsettled;
    const home = machines.find(({ id }) => id === volumeHomes.get(state, VOLUME).cellId);
    const serving = [...state.ledger(home.id).instances].filter(({ routable }) => routable);
    if (serving.length !== 1 || machines.flatMap(({ live }) => live).length !== 1)
      return 'not exactly one instance runs';
    if (home.volumes.live.get(VOLUME).origin !== this.#origin) return 'the last restore is not what is served';
    return undefined;
  }
}
