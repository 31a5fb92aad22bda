import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openDataFolder } from '../../src/cell/data-folder.js';
import { HostPorts } from '../../src/cell/runtime/host-ports.js';
import { openProcessRuntime } from '../../src/cell/runtime/process/process-runtime.js';
import { systemClock as clock } from '../../src/platform/clock.js';
import { sandbox } from '../support/cluster.js';
import { runtimeContract } from './runtime-contract.js';
import { IS_ROOT, pidIn, recordingLogger, runningCell, sh } from './support.js';

const prepare = (runAs) => () => {
  const box = sandbox();
  const dataFolder = openDataFolder(join(box.folder, 'cell'));
  const ports = new HostPorts('127.0.0.1');
  onTestFinished(() => (ports.close(), dataFolder.unlock()));
  async function open() {
    const options = {
      dataFolder,
      ports,
      runAs,
      clock,
      stacks: ['host'],
      address: '127.0.0.1',
      logger: recordingLogger(),
    };
    const runtime = await openProcessRuntime(options);
    onTestFinished(() => runtime.close());
    return runtime;
  }
  return { rootFs: 'preloaded:host', scratch: box.scratch(), open };
};

describe('processes of the cell’s own user', () => runtimeContract(prepare(undefined)));
describe.skipIf(!IS_ROOT)('processes of another user', () => runtimeContract(prepare('nobody')));

test('a port that one cell has handed out is not free to another', async () => {
  const [one, other] = [new HostPorts('127.0.0.1'), new HostPorts('127.0.0.1')];
  onTestFinished(() => (one.close(), other.close()));
  expect(await other.claim(await one.take())).toBe(false);
});

test('the end of a workload whose shim was killed is still noticed', async () => {
  const { server, scratch } = await runningCell();
  server.startInstance('i', { action: sh(`echo $$ >${scratch}/pid; exec sleep 600`) });
  const pid = await pidIn(join(scratch, 'pid'));
  process.kill(Number(/PPid:\s(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]), 'SIGKILL');
  process.kill(pid, 'SIGKILL');
  expect((await server.outcome('i')).reason).toContain('unknown status');
});
