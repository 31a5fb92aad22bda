// The examples import the built package by its name.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, sandbox } from '../support/cluster.js';
import { stateServer } from './support.js';

const example = (name) => ({ program: join(ROOT, 'examples', name) });

test('the example of skep/model', async () => {
  const { stdout } = await sandbox().skep([], example('model.js'));
  expect(stdout.trim().split('\n')).toEqual([
    'faults: none',
    'with a heavy CPU weight in 2016: Invalid field: cpu_weight',
    'instances after protobuf and JSON: 2',
  ]);
});

test('the example of skep/client prints the result that a cell reports, and deletes its task', async () => {
  const { box, server, client } = await stateServer();
  const running = box.skep([join(server.dataDir, 'admin.json')], example('client.js'));
  await expect.poll(() => client.tasks()).toHaveLength(1);
  const [{ taskGuid }] = await client.tasks();
  await client.call('/v1/tasks/start', { taskGuid, cellId: 'c' });
  await client.call('/v1/tasks/complete', { taskGuid, cellId: 'c', result: 'hello' });
  expect(await running).toMatchObject({ code: 0, stdout: 'result: hello\n' });
  expect(await client.tasks()).toEqual([]);
});
