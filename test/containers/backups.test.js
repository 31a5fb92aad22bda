// A container's volume through a backup and a restore. test/volumes has the rest.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { apply } from '../apps/support.js';
import { sandbox } from '../support/cluster.js';
import { findOnPath, needPeer } from '../support/peers.js';
import { BUSYBOX } from './images.js';
import { isolated } from './isolated.js';
import { sharedFolder } from './support.js';

isolated(import.meta, () => {
  const { root } = sharedFolder();

  test('a container is frozen for a backup, and its files come back with the owners that it saw', async (context) => {
    needPeer(context, findOnPath('restic'), "Debian's restic (.ci/peers/restic.sh)");
    const box = sandbox();
    const dev = await box.dev('--busybox', BUSYBOX, '--stack', `busybox=${root}`);
    const inside = async (script) => (await box.skep(['exec', 'shop/db', '--', 'sh', '-ec', script])).stdout;
    const health = { command: 'true', interval: '50ms', failures: 1, timeout: '30s' };
    const db = { stack: 'busybox', user: 'root', command: 'exec sleep 600', health, volumes: { data: '/data' } };
    expect((await apply(box, { services: { db } })).code).toBe(0);
    await box.skep(['settings', 'set', 'backup.repository', join(box.folder, 'repository')]);
    await box.skep(['settings', 'set', 'backup.password', 'secret']);
    await inside('cd /data; mkdir own; echo kept >own/file; chown -R 999:998 own; chmod 700 own; chmod 4750 own/file');
    const [look, instance] = ['cd /data; stat -c "%n %u:%g %a" . own own/file; cat own/file', 'echo $INSTANCE_GUID'];
    const before = [await inside(look), await inside(instance)];

    expect((await box.skep(['volume', 'backup', 'shop/db'])).stdout).toContain('It was paused for');
    expect(await inside(`rm -r /data/own; ${instance}`)).toBe(before[1]);
    expect(await box.skep(['volume', 'restore', 'shop/db'])).toMatchObject({ code: 0 });
    await expect.poll(() => inside(look)).toBe(before[0]);
    expect(before[0]).toContain('own/file 999:998 4750');
    await dev.stop();
  });
});
