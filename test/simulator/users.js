// What people do to a cluster during a simulation. Each action is one call, which may go unanswered.
import { applyManifest } from '../../src/core/apps/deploy/apply.js';
import { restart, rollBack } from '../../src/core/apps/deploy/redeploy.js';
import { answering } from '../../src/core/decision.js';
import { desireLrp, updateLrp } from '../../src/core/lrps/desired.js';
import { setDrain } from '../../src/core/moves/drain.js';
import { beginRebalance } from '../../src/core/moves/rebalancing.js';
import { cancelTask, desireTask } from '../../src/core/tasks/tasks.js';
import { readManifest } from '../../src/manifest/read.js';
import { create } from '../../src/model/messages.js';
import { anLrp, aTask } from '../support/world.js';

export const WEB = { app: 'shop', service: 'web', minimum: 3 };

export function deploy({ server }, command, rollout) {
  const services = { web: { command, instances: WEB.minimum, port: 8080, memory: '150MB', rollout } };
  const jobs = { tick: { command: 'tick', schedule: '*/20 * * * * *', overlap: 'queue' } };
  const { manifest, faults } = readManifest(JSON.stringify({ app: WEB.app, services, jobs }));
  if (faults) throw new Error(JSON.stringify(faults));
  return server.execute((state, context) => applyManifest(state, manifest, context));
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
  deploy: (simulation) => deploy(simulation, `version-${simulation.chance.upTo(1000)}`),
  deployBroken: (simulation) => deploy(simulation, `broken-${simulation.chance.upTo(1000)}`),
  deployBoldly: (simulation) => deploy(simulation, `version-${simulation.chance.upTo(1000)}`, { surge: 2 }),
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
  drain: (simulation) =>
    drain(simulation, simulation.chance.among(simulation.machines), { force: simulation.chance.percent(30) }),
  uncordon: (simulation) => simulation.machines.forEach((machine) => drain(simulation, machine, undefined)),
  rebalance: ({ server }) => server.execute(beginRebalance),
};
