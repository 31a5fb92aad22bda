import { describe, expect, test } from 'vitest';
import { ask, SERVER, statusOf, writeFiles } from '../apps/support.js';
import { CLIS } from '../plugin/support.js';
import { sandbox } from '../support/cluster.js';
import { terraformIn } from './support.js';

const manifest = (instances) => `app: shop
services:
  web:
    source: ./web
    command: ${process.execPath} server.js
    instances: ${instances}
    port: 8080
    env:
      VERSION: \${{ secrets.version }}
`;

const runs = (script) =>
  `<<EOF\n{ "rootfs": "preloaded:host", "action": { "run": { "path": "/bin/sh", "args": ["-c", "${script}"], "user": "skep:default" } } }\nEOF`;

const configuration = (lrpInstances) => `
resource "skep_secret" "version" {
  app = "shop"
  name = "version"
  value = "hunter2"
}
resource "skep_app" "shop" {
  manifest = "\${file("skep.yaml")}"
  depends_on = ["skep_secret.version"]
  provisioner "skep" {
    app = "\${self.name}/web"
    command = "echo found $(ls server.js)"
  }
}
resource "skep_domain" "mine" {
  name = "mine"
}
resource "skep_lrp" "idle" {
  process_guid = "idle"
  domain = "\${skep_domain.mine.name}"
  instances = ${lrpInstances}
  definition = ${runs('exec sleep 600')}
}
resource "skep_task" "once" {
  task_guid = "once"
  domain = "mine"
  definition = ${runs('true')}
}
data "skep_cells" "all" {}
data "skep_instances" "web" {
  app = "\${skep_app.shop.name}"
}
output "cell" { value = "\${lookup(data.skep_cells.all.cells[0], "id")}" }
output "web" { value = "http://\${data.skep_instances.web.addresses[0]}" }
`;

const IDS = { 'skep_app.shop': 'shop', 'skep_lrp.idle': 'idle', 'skep_task.once': 'once', 'skep_domain.mine': 'mine' };

describe.for(CLIS)('$name', (host) => {
  test(
    'deploys an app, plans no change, scales it, notices drift, imports and destroys',
    { timeout: 300_000 },
    async (context) => {
      const box = sandbox();
      const [terraform] = await Promise.all([terraformIn(context, box, host), box.dev()]);
      const emptyPlan = () => terraform.run('plan', '-detailed-exitcode');
      const lrp = async () => JSON.parse((await box.skep(['lrp', 'get', 'idle'])).stdout);
      writeFiles(box, { 'skep.yaml': manifest(1), 'web/server.js': SERVER });
      terraform.write(configuration(1));
      await terraform.init();

      const created = await terraform.apply();
      expect(created).toMatch(/found server\.js[^]*5 added[^]*cell = "?dev/);
      expect(created).not.toContain('hunter2');
      expect(await ask(created.match(/http:\/\/[\d.:]+/g).slice(-1))).toMatchObject([{ version: 'hunter2' }]);
      await emptyPlan();

      writeFiles(box, { 'skep.yaml': manifest(2) });
      terraform.write(configuration(2));
      expect(await terraform.apply()).toContain('0 added, 2 changed, 0 destroyed');
      expect(await statusOf(box)).toMatchObject({ revision: 1, services: [{ healthy: 2 }] });
      expect(await lrp()).toMatchObject({ instances: 2 });

      await box.skep(['scale', 'shop/web', '1']);
      await box.skep(['lrp', 'update', 'idle', '{"annotation": "by hand"}']);
      expect(await terraform.apply()).toContain('0 added, 2 changed, 0 destroyed');
      expect(await statusOf(box)).toMatchObject({ services: [{ healthy: 2 }] });
      expect(await lrp()).toMatchObject({ annotation: '' });

      // A number that skep chooses is no drift, but one that was set by hand is.
      writeFiles(box, {
        'skep.yaml': `${manifest('{ max: 3 }')}  agent: { command: sleep 600, instances: per-cell }\n`,
      });
      await terraform.apply();
      await box.skep(['scale', 'shop/web', '3']);
      expect(await terraform.apply()).toContain('0 added, 1 changed, 0 destroyed');
      expect((await statusOf(box)).services).toMatchObject([
        { perCell: true },
        { desired: 3, autoscale: { paused: false } },
      ]);

      // Each import starts the provider several times, so the CLIs share the kinds other than the app between them.
      const imported = Object.entries(IDS).filter((_, at) => at === 0 || at === host.protocol - 3);
      await terraform.run('state', 'rm', ...imported.map(([address]) => address));
      for (const [address, id] of imported) await terraform.run('import', address, id);
      await emptyPlan();

      expect(await terraform.run('destroy', '-auto-approve')).toContain('5 destroyed');
      expect((await box.skep(['status', '--json'])).stdout).not.toContain('shop');
      expect((await box.skep(['lrp', 'list'])).stdout).toBe('');
    },
  );
});
