// What a release started from an image, under today's server and cell.
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { apply, statusOf } from '../apps/support.js';
import { released, RELEASES, running, WITH_BUILD } from '../releases/support/releases.js';
import { sandbox } from '../support/cluster.js';
import { BUSYBOX, imageOf, layerOf, startRegistry } from './images.js';
import { isolated } from './isolated.js';
import { sharedFolder } from './support.js';

isolated(import.meta, () => {
  const { folder, root } = sharedFolder();

  test.for(RELEASES)(
    'runs on after an upgrade from %s and an unchanged apply, and a restart pins it',
    WITH_BUILD,
    async (commit, context) => {
      const registry = await startRegistry(join(folder, 'registry'));
      onTestFinished(registry.stop);
      const push = (word) =>
        registry.push('db', 'main', imageOf([layerOf(root)], { Env: [`WORD=${word}`], Cmd: ['sleep', '600'] }));
      const box = sandbox();
      async function start({ daemon }) {
        const server = await daemon(['server', '--insecure', '--listen', '127.0.0.1:7070', '--data-dir', 'server']);
        box.env.SKEP_SERVER = server.url;
        const flags = ['--server', server.url, '--id', 'a', '--data-dir', join(box.folder, 'a'), '--busybox', BUSYBOX];
        return [await daemon(['cell', '--insecure', ...flags]), server];
      }
      const inside = async (script) => (await box.skep(['exec', 'shop/db', '--', 'sh', '-c', script])).stdout;
      const manifest = {
        services: { db: { image: `${registry.host}/db:main`, files: { a: 'b' }, volumes: { data: '/data' } } },
      };

      await push('old');
      const old = running(box, (await released(context, commit)).program);
      const members = await start(old);
      expect((await apply(old, manifest)).code).toBe(0);
      const before = await inside('echo kept >/data/note; echo $WORD $INSTANCE_GUID');
      expect(before).toMatch(/^old \S+/);
      await push('new');
      for (const member of members) await member.stop('SIGKILL');

      await start(box);
      await expect.poll(async () => (await statusOf(box)).state).toBe('healthy');
      expect((await apply(box, manifest)).stdout).toContain('Nothing has changed');
      expect(await inside('echo $WORD $INSTANCE_GUID')).toBe(before);

      expect((await box.skep(['restart', 'shop'])).code).toBe(0);
      expect(await inside('echo $WORD $(cat /data/note)')).toBe('new kept\n');
      expect((await statusOf(box)).revisions[1].images[0].digest).toMatch(/^sha256:/);
    },
  );
});
