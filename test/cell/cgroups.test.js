// Version 2 is tested only here, on files in the kernel's format.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Cgroup, foldersOf } from '../../src/cell/runtime/oci/cgroups.js';
import { sandbox } from '../support/cluster.js';

test.each([
  {
    membership: '0::/system.slice/skep.service\n',
    mounts: '30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n',
    want: { '': '/sys/fs/cgroup/system.slice/skep.service' },
  },
  {
    membership: '3:cpu,cpuacct:/outer/inner\n2:rdma:/\n',
    mounts: '31 24 0:27 /outer /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n',
    want: { cpu: '/sys/fs/cgroup/cpu,cpuacct/inner', cpuacct: '/sys/fs/cgroup/cpu,cpuacct/inner' },
  },
])('the folders of the groups $membership', ({ membership, mounts, want }) => {
  expect(foldersOf(membership, mounts)).toEqual(want);
});

test('usage and kills for memory are read from version 2’s files', () => {
  const { folder } = sandbox();
  const files = {
    'cpu.stat': 'usage_usec 2500000\nuser_usec 1\n',
    'memory.current': '9000\n',
    'memory.stat': 'anon 1\nactive_file 7\ninactive_file 1000\n',
    'memory.events': 'oom 0\noom_kill 2\noom_group_kill 0\n',
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  const cgroup = new Cgroup({ '': folder });
  expect([cgroup.usage(), cgroup.hadOomKill()]).toEqual([{ cpuSeconds: 2.5, memoryBytes: 8000 }, true]);
});
