// .env files, as a manifest's env_file and as an import of secrets.
import { expect, test } from 'vitest';
import { sandbox } from '../support/cluster.js';
import { apply, statusOf, writeFiles } from './support.js';

const printing = (...names) => `printf '%s|' ${names.map((name) => `"$${name}"`).join(' ')}`;

test('an import sets all of its secrets or none, in one deploy', async () => {
  const box = sandbox();
  await box.dev();
  const imported = (input) => box.skep(['secret', 'import', 'shop', '-'], { input });
  writeFiles(box, { 'first.env': 'A=1\nB=1\nEMPTY=' });
  expect((await box.skep(['secret', 'import', 'shop', 'first.env'])).stdout).toContain('added: A, B, EMPTY');
  const env = Object.fromEntries(['A', 'B', 'EMPTY'].map((name) => [name, `\${{ secrets.${name} }}`]));
  await apply(box, { env, jobs: { show: { command: printing('A', 'B', 'EMPTY') } } });

  expect(await imported('A=2\nspring.url=hunter2')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/nothing was imported\nstdin:2: spring.url: is not the name of a secret/),
  });
  const tooMany = Array.from({ length: 1000 }, (_, at) => `N${at}=2`).join('\n');
  expect((await imported(`A=2\n${tooMany}`)).stderr).toContain('at most 1000 secrets');

  expect((await imported('export A=pa#ss$word\nB="x\ny"\nEMPTY=')).stdout).toMatch(
    /changed: A, B\n {2}unchanged: EMPTY/,
  );
  expect((await box.skep(['run', 'shop/show'])).stdout).toBe('pa#ss$word|x\ny||');
  expect((await statusOf(box)).revisions.map(({ cause }) => cause)).toEqual([undefined, '2 secrets changed']);
  expect((await box.skep(['secret', 'list', 'shop'])).stdout).toMatch(/shop\/A +2 /);
});
