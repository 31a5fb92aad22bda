// An app whose manifest is made up anew for each apply, beside the one whose healthy minimum is checked.
import { cancelBuildsOf } from '../../src/core/apps/builds/phases.js';
import { restart, rollBack } from '../../src/core/apps/deploy/redeploy.js';
import { remove } from '../../src/core/apps/deploy/remove.js';
import { scale } from '../../src/core/apps/deploy/scale.js';
import { setSecret } from '../../src/core/apps/deploy/secret-changes.js';
import { manifestOf } from '../support/world.js';
import { applyWithSource, builtFrom } from './builds.js';

const app = 'lab';
const SERVICES = ['db', 'api', 'worker'];

function aService(chance, name, earlier, source) {
  const hasVolumes = chance.percent(name === 'db' ? 70 : 15);
  const rollout = {
    surge: hasVolumes ? undefined : chance.among([undefined, 0, 2]),
    canaries: hasVolumes ? undefined : chance.among([undefined, undefined, 1]),
    watch: chance.among([undefined, '0s', '1s']),
    deadline: '1m',
  };
  const port = chance.percent(80) ? 8080 : undefined;
  const built = builtFrom(chance.percent(60) ? source : undefined);
  return {
    ...built,
    command: chance.percent(8) ? 'broken' : `version-${chance.upTo(1)}`,
    instances: hasVolumes ? Number(chance.percent(90)) : chance.upTo(3),
    memory: chance.percent(4) ? '2GB' : chance.among(['50MB', '50MB', '100MB']),
    port,
    routes: port && chance.percent(40) ? [`https://${name}.example.com`] : undefined,
    allow: chance.percent(30) ? ['shop'] : undefined,
    volumes: hasVolumes ? { [chance.among(['data', 'data', 'other'])]: 'data' } : undefined,
    env: { ...built.env, KEY: chance.percent(50) ? '${{ secrets.key }}' : undefined },
    after: earlier.filter(() => chance.percent(25)),
    rollout,
  };
}

function aManifest(chance, source) {
  const jobs = chance.percent(25) ? { migrate: { command: 'migrate', ...builtFrom(source) } } : {};
  const services = {};
  for (const name of SERVICES)
    if (name === 'db' || chance.percent(70))
      services[name] = aService(chance, name, Object.keys({ ...jobs, ...services }), source);
  return manifestOf({ app, services, jobs });
}

function apply(simulation) {
  const { chance } = simulation;
  const source = chance.percent(50) ? chance.upTo(5) : undefined;
  return applyWithSource(simulation, aManifest(chance, source), source);
}

const asking = (decide, inputOf) => (simulation) => {
  const input = { app, ...inputOf(simulation.chance) };
  return simulation.server.execute((state, context) => decide(state, input, context));
};

export const changeSecret = asking(setSecret, (chance) => ({ name: 'key', value: `value-${chance.upTo(3)}` }));

const CHANGES = [
  apply,
  apply,
  apply,
  changeSecret,
  asking(scale, (chance) => ({ service: chance.among(SERVICES), instances: chance.upTo(3) })),
  asking(rollBack, (chance) => ({ currentSecrets: chance.percent(30) })),
  asking(rollBack, (chance) => ({ revision: 1 + chance.upTo(3) })),
  asking(restart, (chance) => ({ service: chance.among([undefined, ...SERVICES]) })),
];

export function changeRandomApp(simulation) {
  const { server, chance } = simulation;
  if (chance.percent(2)) return server.execute((state, context) => remove(state, app, context));
  if (chance.percent(4)) return server.execute((state, context) => cancelBuildsOf(state, app, context));
  return chance.among(CHANGES)(simulation);
}
