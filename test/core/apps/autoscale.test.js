// The real controllers on a fake clock, under a load that is spread over the instances that serve.
import { expect, test } from 'vitest';
import { autoscale, instancesToMeasure } from '../../../src/core/apps/deploy/autoscaling.js';
import { restart } from '../../../src/core/apps/deploy/redeploy.js';
import { scale } from '../../../src/core/apps/deploy/scale.js';
import { readManifest } from '../../../src/manifest/read.js';
import { oneCell } from '../../support/world.js';

const web = (instances = { min: 2, max: 20, cpu: '70%' }, fields) => ({
  services: { web: { command: 'v1', port: 80, instances, ...fields } },
});
const desired = (world) => world.status().services[0].desired;

function live(manifest = web()) {
  const world = oneCell();
  world.apply(manifest);
  world.rollOut();
  world.pass(20);
  return world;
}

/** `demand` is in cores, by the second. Each figure is off by up to 15%, and an instance has one core at most. */
function simulate(world, seconds, demand, { answers = () => true, obeys = true } = {}) {
  const counts = [];
  let seed = 1;
  const noise = () => 0.85 + (0.3 * (seed = (seed * 48_271) % 2_147_483_647)) / 2_147_483_647;
  for (let second = 0; second < seconds; second += 10) {
    if (obeys) world.obey();
    world.pass(10);
    const share = demand(second) / world.instances().filter(({ routable }) => routable).length;
    const asked = (instancesToMeasure(world.state, world.nowNs).get('shop') ?? []).filter(answers);
    const figures = new Map(asked.map(({ instanceGuid }) => [instanceGuid, Math.min(1, share * noise())]));
    world.ask(autoscale, { figures });
    counts.push(desired(world));
  }
  return counts;
}

const distinct = (counts) => counts.filter((count, at) => count !== counts[at - 1]);
const turns = (counts) =>
  distinct(
    distinct(counts)
      .map((count, at, all) => at > 0 && count > all[at - 1])
      .slice(1),
  ).length - 1;

test('a step up is met within three minutes and then holds, and a step down is followed slowly', () => {
  const world = live();
  const up = simulate(world, 3600, () => 6);
  expect(6 / up[18]).toBeLessThan(0.77);
  expect(turns(up)).toBe(0);
  expect(up.at(-1)).toBeLessThanOrEqual(10);
  const down = simulate(world, 1800, () => 0.5);
  expect(down[28]).toBe(up.at(-1));
  expect(turns(down)).toBe(0);
  expect(down.at(-1)).toBe(2);
  const events = world.events().filter(({ type }) => type === 'service-scaled');
  expect(events[0]).toMatchObject({
    message: 'scaled from 2 to 3 instances',
    cause: 'CPU use is 100%, over a target of 70%',
  });
  expect(events.at(-1).cause).toMatch(/under a target of 70% for 5 minutes/);
});

test('a blip changes nothing, and a spike that repeats is scaled for once', () => {
  const blip = simulate(live(), 600, (second) => (second === 100 ? 9 : 1));
  expect(distinct(blip)).toEqual([2]);
  const spikes = simulate(live(), 3600, (second) => (second < 1800 && second % 240 < 60 ? 4 : 1));
  expect(turns(spikes)).toBe(1);
  expect(spikes.at(-1)).toBe(2);
});

test('a daily curve is followed up once and down once', () => {
  const demand = (second) => 5.5 - 5 * Math.cos((2 * Math.PI * second) / 86_400);
  const counts = simulate(live(), 86_400, demand);
  expect(turns(counts)).toBe(1);
  expect(Math.max(...counts.map((count, at) => demand(at * 10) / count))).toBeLessThan(0.85);
  expect([Math.max(...counts) <= 17, counts.at(-1)]).toEqual([true, 2]);
});

test('a steady load never flaps, wherever it lies between two numbers', () => {
  for (let cores = 1.2; cores < 3.6; cores += 0.15) expect(turns(simulate(live(), 1800, () => cores))).toBeLessThan(1);
});

test('it keeps to its bounds, and counts against the cpus of a container', () => {
  expect(simulate(live(web({ max: 3 })), 600, () => 50).at(-1)).toBe(3);
  const world = oneCell();
  world.join('docker', { schemes: ['docker'], features: ['image-settings'], stacks: [{ name: 'base', host: false }] });
  world.apply(web({ max: 9 }, { stack: 'base', cpus: 0.25 }));
  expect(simulate(world, 600, () => 0.45).at(-1)).toBe(3);
});

test('it holds still without figures, after a failover, in a deploy, and while new instances have yet to start', () => {
  const world = live();
  const high = simulate(world, 600, () => 4).at(-1);
  expect(distinct(simulate(world, 900, () => 0, { answers: () => false }))).toEqual([high]);
  expect(distinct(simulate(world, 250, () => 0))).toEqual([high]);
  world.restart();
  expect(distinct(simulate(world, 250, () => 0))).toEqual([high]);
  world.apply(web(undefined, { command: 'v2' }));
  expect(distinct(simulate(world, 500, () => 50, { obeys: false }))).toEqual([high]);
  expect(distinct(simulate(live(), 600, () => 50, { obeys: false }))).toEqual([2, 3]);
});

test('an apply keeps the number that it has come to, within the new bounds', () => {
  const world = live();
  const high = simulate(world, 600, () => 4).at(-1);
  expect(world.apply(web()).changes).toMatchObject([{ change: 'unchanged' }]);
  expect(desired(world)).toBe(high);
  expect(world.apply(web({ max: 4, cpu: '50%' })).changes).toMatchObject([
    { change: 'scaled', fields: [{ before: '2 to 20, for 70% CPU', after: '1 to 4, for 50% CPU' }] },
  ]);
  expect(world.desired()).toEqual(['web@1×4']);
});

test('skep scale pauses it until the next apply, across a restart too', () => {
  const world = live();
  expect(world.ask(scale, { service: 'web', instances: 25 })).toMatchObject({ pausesAutoscaling: true });
  world.ask(restart, {});
  expect(distinct(simulate(world, 600, () => 0))).toEqual([25]);
  expect(world.status().services[0].autoscale).toEqual({ min: 2, max: 20, cpuPercent: 70, paused: true });
  expect(world.plan(web()).changes).toMatchObject([{ change: 'scaled', fields: [{ before: '25' }] }]);
  world.apply(web());
  expect(distinct(simulate(world, 400, () => 0)).slice(0, 2)).toEqual([20, 15]);
});

test.each([
  ['instances: { min: 3, max: 2 }', /max.*at least "min", 3/],
  ['instances: { min: 2 }', /max.*is required/],
  ['instances: { min: 0, max: 2 }', /min.*from 1/],
  ['instances: { max: 2, cpu: 0.7 }', /such as 70%/],
  ['instances: percell', /per-cell, or/],
  ['instances: per-cell\n    volumes: { a: a }', /must be 0 or 1/],
  ['instances: { max: 2 }\n    volumes: { a: a }', /must be 0 or 1/],
])('%s is refused', (keys, message) => {
  const { faults } = readManifest(`app: shop\nservices:\n  web:\n    command: x\n    ${keys}\n`);
  expect(JSON.stringify(faults).replaceAll('\\', '')).toMatch(message);
});
