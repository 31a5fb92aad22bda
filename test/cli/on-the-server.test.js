import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, sandbox } from '../support/cluster.js';
import { host, needHosts } from '../support/hosts.js';

/** The folder as systemd makes it for a unit with `DynamicUser` and `StateDirectory`. */
async function serverMachine(context, ...flags) {
  needHosts(context);
  const box = sandbox();
  const machine = await host(box, 'a');
  machine.sh('cd /var/lib; mkdir -m 700 private; mkdir private/skep-server; ln -s private/skep-server .');
  await machine.daemon(['server', '--data-dir', '/var/lib/skep-server', ...flags]);
  // The repository may lie where only root can go.
  for (const part of ['dist/cli', 'package.json'])
    cpSync(join(ROOT, part), join(box.folder, part), { recursive: true });
  return { box, machine, asUser: { user: '65534', program: join(box.folder, 'dist/cli/skep.js') } };
}

test("commands on a server's machine find its unit's credentials, or say to use sudo", async (context) => {
  const { machine, asUser } = await serverMachine(context);
  for (const args of [['status'], ['token', 'create'], ['credentials', 'list'], ['lrp', 'list']]) {
    const [root, user] = await Promise.all([machine.skep(args), machine.skep(args, asUser)]);
    expect(root.code, root.stderr).toBe(0);
    expect(user).toMatchObject({ code: 1, stderr: expect.stringMatching(/skep-server\/admin\.json.*with sudo\n$/) });
  }
  expect((await machine.skep(['status', '--server', 'https://localhost:8889'])).code).toBe(0);
});

test('a skep dev beside that server keeps the commands that it can serve', async (context) => {
  const { box, machine } = await serverMachine(context);
  const dev = await machine.daemon(box.devArguments());
  expect((await machine.skep(['cells'])).stdout).toContain('dev');
  expect((await machine.skep(['token', 'create'])).stderr).toContain('Cluster: local (https://127.0.0.1:8889)');
  await dev.stop();
  expect((await machine.skep(['status'])).stderr).toMatch(/local\.json\. For the server that systemd runs, delete/);
});

test('a server without identities needs no sudo', async (context) => {
  const { machine, asUser } = await serverMachine(context, '--insecure');
  expect(await machine.skep(['status'], asUser)).toMatchObject({ code: 0 });
});
