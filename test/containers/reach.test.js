// forward, cp and run -i in containers, one of them from an image with one program and no shell.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { apply, writeFiles } from '../apps/support.js';
import { exchange, forward } from '../reach/support.js';
import { sandbox } from '../support/cluster.js';
import { BUSYBOX, imageOf, layerOf, startRegistry } from './images.js';
import { isolated } from './isolated.js';
import { sharedFolder } from './support.js';

isolated(import.meta, () => {
  const { folder, root } = sharedFolder();
  const box = sandbox(null);
  const inBox = (path) => join(box.folder, path);
  let registry, dev;
  beforeAll(async () => {
    const bare = box.scratch('bare');
    fs.chmodSync(bare, 0o755);
    fs.chmodSync(box.scratch('bare/tmp'), 0o1777);
    fs.copyFileSync(BUSYBOX, join(bare, 'sleep'));
    writeFiles(box, { 'outside/file': "the machine's" });
    fs.symlinkSync(inBox('outside'), join(bare, 'absolute'));
    fs.symlinkSync(`${'../'.repeat(20)}${inBox('outside')}`, join(bare, 'relative'));
    registry = await startRegistry(join(folder, 'registry'));
    await registry.push('bare', 'v1', imageOf([layerOf(bare)], { User: '1000', Cmd: ['/sleep', '3600'] }));
    dev = await box.dev('--busybox', BUSYBOX, '--stack', `busybox=${root}`);
    const command =
      'nc -ll -p 81 -e wc -c & cd /tmp; echo inner >index.html; httpd -p 127.0.0.1:82; exec httpd -f -p 80';
    const services = {
      bare: { image: `${registry.host}/bare:v1` },
      web: { stack: 'busybox', user: 'root', command, port: 80 },
    };
    expect(await apply(box, { services })).toMatchObject({ code: 0 });
  });
  afterAll(() => dev.stop().then(box.close).then(registry.stop));

  test("forward reaches any port on which the container listens, its loopback too, and none of the machine's", async () => {
    expect(String(await exchange((await forward(box, 'shop/web', 81)).port, Buffer.alloc(3e6)))).toBe('3000000\n');
    for (const port of [80, 82])
      expect(String(await exchange((await forward(box, 'shop/web', port)).port, 'GET / HTTP/1.0\r\n\r\n'))).toMatch(
        /inner\n$/,
      );
    expect((await box.skep(['forward', 'shop/web', `0:${new URL(dev.url).port}`])).stderr).toContain('does not listen');
  });

  test('cp needs nothing of the image, keeps modes, and acts as its user', async () => {
    const name = `tree/${'ü'.repeat(90)}`;
    writeFiles(box, { [name]: 'text' });
    fs.chmodSync(inBox(name), 0o771);
    fs.symlinkSync('/absolute', inBox('tree/link'));
    expect(await box.skep(['cp', 'tree', 'shop/bare:/tmp'])).toMatchObject({ code: 0 });
    expect(await box.skep(['cp', 'shop/bare:/tmp/tree', 'back'])).toMatchObject({ code: 0 });
    const back = inBox(name.replace('tree', 'back'));
    expect([fs.readFileSync(back, 'utf8'), fs.statSync(back).mode & 0o777]).toEqual(['text', 0o771]);
    expect(fs.readlinkSync(inBox('back/link'))).toBe('/absolute');
    expect((await box.skep(['cp', name, 'shop/bare:/new'])).stderr).toMatch(/Permission denied[^]*--user/);
    expect(await box.skep(['cp', '--user', '0', name, 'shop/bare:/new'])).toMatchObject({ code: 0 });
  });

  test.each(['absolute', 'relative'])('cp follows an %s link only within the container', async (link) => {
    expect((await box.skep(['cp', '--user', '0', `shop/bare:/${link}/file`, 'got'])).stderr).toContain(
      'does not exist',
    );
    expect((await box.skep(['cp', '--user', '0', 'skep.yaml', `shop/bare:/${link}/`])).stderr).toContain(
      'does not exist',
    );
    expect(fs.readdirSync(inBox('outside'))).toEqual(['file']);
  });

  test('run -i passes input into a fresh container', async () => {
    const run = await box.skep(['run', '-i', 'shop/web', '--', 'sh', '-c', 'ls /tmp; tr a-z A-Z; exit 4'], {
      input: 'abc',
    });
    expect(run).toMatchObject({ code: 4, stdout: 'ABC' });
  });
});
