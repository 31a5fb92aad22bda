// .env files, as a manifest's env_file and as an import of secrets.
import { expect, test } from 'vitest';
import { sandbox } from '../support/cluster.js';
import { apply, statusOf, writeFiles } from './support.js';

const printing = (...names) => `printf '%s|' ${names.map((name) => `"$${name}"`).join(' ')}`;

test('env_file stands between the app’s env and the work’s, and only a change of a value is a change', async () => {
  const box = sandbox();
  await box.dev();
  const text = 'A=file\nB=file\nC=file\nD="${{ secrets.none }}\né"\n';
  writeFiles(box, { '.env': text, 'conf/more.env': 'C=later' });
  const show = { command: printing('A', 'B', 'C', 'D', 'E'), env_file: ['.env', 'conf/more.env'], env: { B: 'own' } };
  expect((await apply(box, { env: { A: 'app', E: 'app' }, jobs: { show } })).code).toBe(0);
  expect((await box.skep(['run', 'shop/show'])).stdout).toBe('file|own|later|${{ secrets.none }}\né|app|');

  writeFiles(box, { '.env': Buffer.from(`\ufeff# Saved on Windows\n${text}`.replaceAll('\n', '\r\n'), 'utf16le') });
  expect((await box.skep(['plan'])).stdout).toContain('Nothing would change');
  writeFiles(box, { 'conf/more.env': 'C=hunter2' });
  expect((await box.skep(['plan'])).stdout).toMatch(/~ env\.C\n/);

  writeFiles(box, { '.env': 'A=b\nhunter2' });
  const { code, stderr } = await apply(box, { jobs: { show: { ...show, env_file: ['.env', 'gone.env'] } } });
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/env_file: \.env:2: .*NAME=VALUE.*\n.*cannot read .*gone\.env/),
  ]);
});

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

  for (const args of [
    ['import', 'shpo', '-'],
    ['set', 'shpo/A'],
  ])
    expect((await box.skep(['secret', ...args], { input: 'A=3' })).stderr).toMatch(
      /no app "shpo".*did you mean "shop"/,
    );
  expect((await box.skep(['secret', 'set', 'billing/A'], { input: '3' })).stderr).not.toContain('no app');
});
