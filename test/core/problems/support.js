import { unlinkCell } from '../../../src/core/cells/cells.js';
import { listProblems } from '../../../src/core/problems/list.js';
import { markRouter, noteRouter, registerRouter } from '../../../src/core/routing/routers.js';

/** Without a check to wait for, or a watch. */
export const service = (fields) => ({ command: 'serve', port: 80, rollout: { watch: 0 }, ...fields });

export function deploy(world, services, more) {
  world.apply({ services, ...more });
  for (let round = 0; round < 10 && world.status().state === 'deploying'; round++) {
    world.obey();
    world.pass(3);
  }
  world.obey();
}

export const problemsIn = (world) => listProblems(world.state).problems;
export const shownIn = (world) => problemsIn(world).map(({ type, subject }) => `${type} ${subject}`);
export const copiesOf = (world, name) =>
  world.copies().filter(({ processGuid }) => processGuid.includes(`__${name}__`));

export function unlink(world, cellId) {
  world.decide((state) => unlinkCell(state, cellId));
}

export function joinRouter(world, name, internalHost) {
  world.decide((state, context) => registerRouter(state, { name, internalHost, httpPort: 80, tlsPort: 443 }, context));
}

export function loseRouter(world, name) {
  world.decide((state) => noteRouter(state, name, undefined));
  world.decide((state, context) => markRouter(state, name, 'lost', context));
}

export function routerSays(world, condition) {
  world.decide((state) => noteRouter(state, 'r', { unreachable: [], ports: [], ...condition }));
}

/** Lets time pass as a server does, which wakes its controllers when they ask. */
export function live(world, seconds) {
  for (let second = 0; second < seconds; second++) world.pass(1);
}
