// What people do to a cluster during a simulation. Each action is one call, which may go unanswered.
import { serviceOfVolume } from '../../src/api/volumes/operations.js';
import { restart, rollBack } from '../../src/core/apps/deploy/redeploy.js';
import { beginMove } from '../../src/core/apps/volumes/begin.js';
import { answering } from '../../src/core/decision.js';
import { desireLrp, updateLrp } from '../../src/core/lrps/desired.js';
import { setDrain } from '../../src/core/moves/drain.js';
import { beginRebalance } from '../../src/core/moves/rebalancing.js';
import { volumeHomes } from '../../src/core/placement/volumes.js';
import { setSetting } from '../../src/core/settings/changes.js';
import { cancelTask, desireTask } from '../../src/core/tasks/tasks.js';
import { create } from '../../src/model/messages.js';
import { anLrp, aTask, manifestOf } from '../support/world.js';
import { applyWithSource, builtFrom } from './builds.js';

export const WEB = { app: 'shop', service: 'web', minimum: 3 };

/** The range has few addresses for services, so that two often draw the same one. */
const SETTINGS = {
  'acme.directory': 'https://ca.example.com/',
  'acme.email': 'ops@example.com',
  'network.range': '10.216.0.0/20',
};
/** By their text. Reading one costs as much as deploying it. */
const manifests = new Map();

export function configure({ server }) {
  for (const [key, value] of Object.entries(SETTINGS))
    void server.execute((state, context) => setSetting(state, { key, value }, context));
}

export function deploy(simulation, command, { rollout, source } = {}) {
  const reached = { port: 8080, routes: ['https://shop.example.com'], allow: ['lab'] };
  const web = { command, instances: WEB.minimum, memory: '150MB', rollout, ...reached, ...builtFrom(source) };
  const jobs = { tick: { command: 'tick', schedule: '*/20 * * * * *', overlap: 'queue' } };
  const fields = { app: WEB.app, services: { web }, jobs };
  const text = JSON.stringify(fields);
  if (!manifests.has(text)) manifests.set(text, manifestOf(fields));
  return applyWithSource(simulation, manifests.get(text), source);
}

export function moveVolumes({ server, chance, machines }) {
  return server.execute((state, context) => {
    const volume = chance.among([...volumeHomes.all(state).keys()]) ?? 'lab/db/data';
    return beginMove(state, { service: serviceOfVolume(volume), cellId: chance.among(machines).id }, context);
  });
}

async function writeLrp({ server, chance, checks }) {
  const number = chance.upTo(3);
  const processGuid = `raw-${number}`;
  const policy = { maxBackoffMs: 60_000, volumes: number === 0 ? [{ id: 'data', path: 'data' }] : [] };
  const instances = chance.upTo(number === 0 ? 1 : 3);
  const decision = await server.execute((state, context) => {
    const index = state.desired.get(processGuid)?.message.modificationTag.index;
    if (index === undefined)
      return answering(
        0,
        desireLrp(state, anLrp(processGuid, { domain: 'skep', instances, memoryMb: 150, policy }), context),
      );
    return answering(index + 1, updateLrp(state, processGuid, create('DesiredLRPUpdate', { instances }), context));
  });
  if (decision?.ok)
    checks.acknowledged.set(processGuid, Math.max(decision.value, checks.acknowledged.get(processGuid) ?? 0));
}

function runTasks(simulation) {
  const { server, chance } = simulation;
  for (let more = chance.upTo(6); more >= 0; more--) {
    const taskGuid = `task-${simulation.tasksAsked++}`;
    const definition = aTask({ memoryMb: 100 + chance.upTo(300), policy: { waitForRoom: true } });
    void server.execute((state, context) => desireTask(state, { taskGuid, domain: 'test', definition }, context));
  }
}

export function drain({ server }, { id }, how) {
  return server.execute((state) => setDrain(state, id, how));
}

export const ACTIONS = {
  deploy: (simulation) => deploy(simulation, `version-${simulation.chance.upTo(20)}`),
  deployBroken: (simulation) => deploy(simulation, `broken-${simulation.chance.upTo(20)}`),
  deployBoldly: (simulation) => deploy(simulation, `version-${simulation.chance.upTo(20)}`, { rollout: { surge: 2 } }),
  deployBuilt: (simulation) => deploy(simulation, 'built', { source: simulation.chance.upTo(5) }),
  redeploy: ({ server, chance }) => {
    const decide = chance.among([rollBack, restart]);
    return server.execute((state, context) => decide(state, { app: WEB.app }, context));
  },
  writeLrp,
  writeAnotherLrp: writeLrp,
  runTasks,
  cancelTask: ({ server, chance, tasksAsked }) => {
    const taskGuid = `task-${tasksAsked - 1 - chance.upTo(3)}`;
    return server.execute((state, context) => cancelTask(state, taskGuid, context));
  },
  drain(simulation) {
    const { chance, machines, time } = simulation;
    const movesVolumes = chance.percent(40) ? `drain-${time.nowMs}` : undefined;
    return drain(simulation, chance.among(machines), { force: chance.percent(30), movesVolumes });
  },
  uncordon: (simulation) => simulation.machines.forEach((machine) => drain(simulation, machine, undefined)),
  rebalance: ({ server }) => server.execute(beginRebalance),
};
