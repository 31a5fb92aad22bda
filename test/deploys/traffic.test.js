import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { statusOf, writeFiles } from '../apps/support.js';
import { routedCluster } from './support.js';

// Each test is several deploys, under traffic that competes with them for the CPU.
vi.setConfig({ testTimeout: 240_000 });

const DONE = { code: 0 };
const three = { instances: 3 };

test('no request fails in updates of 1 and 3 instances, a broken update, a rollback and a restart', async () => {
  const { box, deploy, answer, underTraffic } = await routedCluster();
  await deploy('v1');
  await underTraffic(async () => {
    expect(await deploy('v2')).toMatchObject(DONE);
    expect(await answer()).toBe('v2');
    await box.skep(['scale', 'shop/web', '3']);
    expect(await deploy('v3', three)).toMatchObject(DONE);

    // Its first two instances work, and have taken the place of old ones when the third fails.
    writeFiles(box, { 'scratch/break-v4-2': '' });
    const stderr = expect.stringMatching(/\| Error: cannot start[^]*Revision 4 failed, and revision 3 is still live/);
    expect(await deploy('v4', three)).toMatchObject({ code: 1, stderr });
    expect([await answer(), await answer(), await answer()]).toEqual(['v3', 'v3', 'v3']);

    expect(await box.skep(['rollback', 'shop'])).toMatchObject(DONE);
    expect(await box.skep(['restart', 'shop/web'])).toMatchObject(DONE);
    expect(await answer()).toBe('v2');
  });
  expect((await box.skep(['history', 'shop'])).stdout).toMatch(
    /4 +failed .*web crashed.*\n5 +replaced .*rollback to revision 2.*\n6 +live/,
  );
});

test('no request fails when broken, good and good are applied without waiting, or a secret changes', async () => {
  const { box, deploy, answer, settled, underTraffic } = await routedCluster();
  const keyed = { instances: 2, env: { KEY: ' ${{ secrets.key }}' } };
  const setKey = (input) => box.skep(['secret', 'set', 'shop/key'], { input });
  expect(await deploy('v1', keyed)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('secret key is not set'),
  });
  await setKey('hunter-one\n');
  await deploy('v1', keyed);
  await underTraffic(async () => {
    for (const version of ['broken', 'v3', 'v4']) await deploy(version, keyed, '--detach');
    await settled(4, 2);
    expect(await answer()).toBe('v4 hunter-one');
    expect(await setKey('hunter-two')).toMatchObject(DONE);
    expect(await answer()).toBe('v4 hunter-two');
  });

  writeFiles(box, { 'scratch/break-v4-0': '' });
  const failed = await setKey('hunter-three');
  expect([failed.code, failed.stderr, await answer()]).toEqual([
    1,
    expect.stringContaining('cannot start with  [secret]'),
    'v4 hunter-two',
  ]);
  const commands = [
    'plan --json',
    'status shop --json',
    'history shop --json',
    'events --json',
    'secret list',
    'lrp list',
  ];
  for (const command of commands) {
    const { code, stdout } = await box.skep(command.split(' '));
    expect([code, stdout.length > 50, stdout]).toEqual([0, true, expect.not.stringContaining('hunter')]);
  }
});

test('no request fails in a drain, or when the server is killed, in mid-rollout', async () => {
  const { box, server, deploy, answer, settled, underTraffic } = await routedCluster();
  async function halfway(version) {
    writeFiles(box, { [`scratch/hold-${version}-1`]: '' });
    await deploy(version, three, '--detach');
    await expect
      .poll(async () => (await statusOf(box)).services, { interval: 200 })
      .toMatchObject([{ healthy: 1, previous: 2 }]);
    return () => rmSync(join(box.folder, `scratch/hold-${version}-1`));
  }

  await deploy('v1', three);
  await underTraffic(async () => {
    const releaseSecond = await halfway('v2');
    const drain = box.start(['drain', 'a']);
    await expect.poll(async () => (await box.skep(['cells'])).stdout).toMatch(/drain/);
    releaseSecond();
    expect(await drain.exited).toMatchObject(DONE);
    await settled(2, 3);
    await box.skep(['uncordon', 'a']);

    const releaseThird = await halfway('v3');
    await server.stop('SIGKILL');
    releaseThird();
    await server.restart();
    await settled(3, 3);
    expect(await answer()).toBe('v3');
  });
});

test('an update that is never healthy ends at its deadline, and apply shows its output', async () => {
  const { box, deploy, answer } = await routedCluster();
  await deploy('v1');
  writeFiles(box, { 'scratch/hold-v2-0': '' });
  const stderr = expect.stringMatching(/no progress within its deadline of 5s.*\n {2}\| listening as v2\n/);
  expect(await deploy('v2', { rollout: { deadline: '5s' } })).toMatchObject({ code: 1, stderr });
  expect(await answer()).toBe('v1');
});
