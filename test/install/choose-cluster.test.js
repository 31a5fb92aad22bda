import { expect, test } from 'vitest';
import { chooseCluster } from '../../src/cli/machines/choose-cluster.js';

const [prod, staging] = ['prod', 'staging'].map((name) => ({ name, target: { tls: { ca: name } }, machines: [] }));
const serverOf = (ca) => ({ roles: ['server', 'router', 'cell'], hasStore: true, ca });
const memberOf = (ca) => ({ roles: ['router', 'cell'], hasStore: false, ca });

function choose(situation) {
  const machine = { roles: [], hasStore: false };
  const usual = { destination: 'root@A.test', host: 'A.test', machine, contexts: [prod, staging], current: 'prod' };
  const choice = chooseCluster({ ...usual, ...situation });
  return `${choice.kind} ${choice.name ?? choice.context.name}`;
}

test.for([
  ['the first machine', { contexts: [], current: 'local' }, 'serve a.test'],
  ['a first machine called local', { contexts: [], current: 'local', host: 'local' }, 'serve local-2'],
  ['a further machine', {}, 'join prod'],
  ['a machine for a named cluster', { named: 'staging' }, 'join staging'],
  ['a machine for a new name', { named: 'new' }, 'serve new'],
  ['a known server', { machine: serverOf('staging') }, 'serve staging'],
  ["a teammate's server", { machine: serverOf('theirs') }, 'serve a.test'],
  ['a known member', { machine: memberOf('staging') }, 'join staging'],
  ['a member that failed to join', { machine: memberOf(undefined) }, 'join prod'],
])('%s', ([, situation, choice]) => {
  expect(choose(situation)).toBe(choice);
});

test.for([
  [{ current: 'local' }, 'say with --context which cluster root@A.test is to join (prod, staging)'],
  [{ machine: memberOf('theirs') }, 'belongs to another cluster'],
  [{ machine: memberOf('staging'), named: 'prod' }, 'belongs to the cluster staging'],
  [{ machine: memberOf('staging'), named: 'new' }, 'belongs to the cluster staging'],
  [{ machine: serverOf('staging'), named: 'prod' }, 'belongs to the cluster staging'],
])('%j is refused', ([situation, why]) => {
  expect(() => choose(situation)).toThrow(why);
});
