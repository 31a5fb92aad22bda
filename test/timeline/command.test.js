import { expect, test } from 'vitest';
import { apply, cluster } from '../apps/support.js';
import { sandbox } from '../support/cluster.js';

const parse = ({ stdout }) =>
  stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

test('the timeline outlives its server, and a follower loses and repeats nothing', async () => {
  const box = sandbox();
  const { server } = await cluster(box, 'a');
  const events = async (...args) => parse(await box.skep(['events', '--json', ...args]));
  const follower = box.start(['events', '--json', '-f']);
  await apply(box, { env: { PASSWORD: 'hunter2' }, services: { web: { command: 'echo no database; exit 7' } } });
  const before = await events();
  expect(before).toContainEqual(expect.objectContaining({ type: 'deploy-started', app: 'shop', by: 'admin' }));
  expect(JSON.stringify(before)).not.toContain('hunter2');

  await server.stop('SIGKILL');
  await server.restart();
  await box.skep(['drain', 'a']);
  const after = await events();
  expect(after.slice(0, before.length)).toEqual(before);
  await expect.poll(() => parse(follower.output).slice(0, after.length)).toEqual(after);

  expect(await events('--cell', 'a', '--level', 'change', '--limit', '1')).toMatchObject([
    { type: 'cell-draining', by: 'admin' },
  ]);
  expect(await events('--until', '1h')).toEqual([]);
  const { stdout } = await box.skep(['events', 'shop/web', '--since', '1h', '--level', 'problem']);
  expect(stdout).toMatch(
    /^\d{4}-\d\d-\d\d [\d:]{8} {2}shop\/web\/0 \(revision 1\) {2}crashed: .*7\n +\| no database\n/,
  );
});

test.for([
  { args: ['--since', 'yesterday'], want: '--since takes a duration such as 2h' },
  { args: ['--until', '2026-13-45'], want: '--until takes' },
  { args: ['--limit', '-1'], want: '--limit takes a whole number' },
  { args: ['-f', '--until', '1h'], want: 'do not go together' },
])('skep events $args is wrong usage', async ({ args, want }) => {
  const result = await sandbox().skep(['events', ...args]);
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(want) });
});
