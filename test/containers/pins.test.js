// A revision is one image, whatever becomes of its tag and its registry.
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { apply, statusOf } from '../apps/support.js';
import { sandbox } from '../support/cluster.js';
import { BUSYBOX, digestOf, imageOf, layerOf, standBefore, startRegistry } from './images.js';
import { isolated } from './isolated.js';
import { sharedFolder } from './support.js';

isolated(import.meta, () => {
  const { folder, root } = sharedFolder();

  test(
    'plan, apply, rollback and restart with a tag that moves and a token that expires',
    { timeout: 300_000 },
    async () => {
      const registry = await startRegistry(join(folder, 'registry'));
      onTestFinished(registry.stop);
      const front = { calls: 0, refuses: false };
      const host = await standBefore(registry, (_, response) => {
        front.calls++;
        return front.refuses && response.writeHead(403).end('{"errors":[{"message":"the token has expired"}]}');
      });
      const base = layerOf(root);
      async function push(word) {
        const Cmd = ['sh', '-c', `echo ${word} >/index.html; exec httpd -f -h /`];
        const image = imageOf([base], { Cmd, Volumes: { '/cache': {} } });
        await registry.push('web', 'main', image);
        return digestOf(image.manifest).slice(0, 19);
      }
      const box = sandbox();
      const dev = await box.dev('--busybox', BUSYBOX);
      onTestFinished(() => dev.stop());
      const web = { image: `${host}/web:main`, port: 80, rollout: { watch: '0s' }, volumes: { data: '/data' } };
      const served = async () =>
        (await fetch(`http://${(await statusOf(box)).services[0].instances[0].address}`)).text();
      const skep = (...words) => box.skep(words);

      const good = await push('good');
      const first = await apply(box, { services: { web } });
      expect(first.code, first.stderr).toBe(0);
      expect(first.stderr.match(/warning: web: .* keeps data in \/cache/g)).toHaveLength(1);
      expect((await skep('status', 'shop')).stdout).toContain(`web:main@${good}`);

      const bad = await push('bad');
      front.calls = 0;
      expect((await skep('apply')).stdout).toContain('Nothing has changed');
      expect(front.calls).toBe(0);
      expect(await skep('plan', '--pull')).toMatchObject({
        stdout: expect.stringContaining(`digest: ${good} -> ${bad}`),
        stderr: expect.stringContaining('keeps data in /cache'),
      });
      expect((await skep('apply', '--pull')).code).toBe(0);
      expect(await served()).toBe('bad\n');
      expect((await skep('history', 'shop')).stdout).toMatch(new RegExp(`^1 .*@${good}.*\\n2 .*@${bad}`, 'm'));

      Object.assign(front, { calls: 0, refuses: true });
      expect((await skep('rollback', 'shop')).code).toBe(0);
      expect([await served(), front.calls]).toEqual(['good\n', 0]);

      expect(await skep('restart', 'shop')).toMatchObject({
        code: 0,
        stderr: expect.stringMatching(new RegExp(`stays at ${good}.*the token has expired`)),
      });
      const other = await apply(box, { app: 'other', services: { web } });
      expect(other).toMatchObject({ code: 1, stderr: expect.stringMatching(/cannot pull .*the token has expired/) });
      expect(await served()).toBe('good\n');
    },
  );
});
