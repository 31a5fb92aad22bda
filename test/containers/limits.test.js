import { expect, test } from 'vitest';
import { runcConfig } from '../../src/cell/runtime/oci/runc-config.js';
import { create } from '../../src/model/messages.js';
import { isolated } from './isolated.js';
import { containerCell, sharedFolder } from './support.js';

isolated(import.meta, () => {
  const { root } = sharedFolder();

  test('a container finds its own limits where language runtimes look for them', async () => {
    const { task } = await containerCell(root);
    const script = `cd /sys/fs/cgroup
      if [ -d memory ]; then cat memory/memory.limit_in_bytes; echo $(cat cpu/cpu.cfs_quota_us cpu/cpu.cfs_period_us)
      else cat memory.max cpu.max; fi`;
    const { stdout } = await task(script, { memoryMb: 64, policy: { cpuMillis: 500 } });
    expect(stdout).toBe(`${64 * 2 ** 20}\n50000 100000\n`);
  });

  test('/dev/shm has 64 MB, or the size that is asked for', async () => {
    const { task } = await containerCell(root);
    const sizeMb = async (policy) => (await task(`df -m /dev/shm | awk 'NR == 2 { print $2 }'`, { policy })).stdout;
    expect([await sizeMb({}), await sizeMb({ shmMb: 256 })]).toEqual(['64\n', '256\n']);
  });

  test.each([
    { version: 1, folders: { memory: '/sys/fs/cgroup/memory/a' }, want: false },
    { version: 2, folders: { '': '/sys/fs/cgroup/a' }, want: true },
  ])('on cgroups version $version, a cgroup namespace: $want', ({ folders, want }) => {
    const { linux } = runcConfig({ definition: create('TaskDefinition'), binds: [], cgroup: { path: 'a', folders } });
    expect(linux.namespaces.some(({ type }) => type === 'cgroup')).toBe(want);
  });
});
