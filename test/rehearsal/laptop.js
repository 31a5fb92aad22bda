// The reader's laptop: a copy of the example, a `skep`, and an `ssh` that leads to the machines.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { expect, onTestFinished } from 'vitest';
import { ROOT, SKEP } from '../support/cluster.js';

const ASKS_SYSTEMD = /systemctl show --property=StatusText skep-server\.service/;
const INSTALL = /exec (\S+)\/bin\/skep install ([a-z ]+?)(?: --server=(\S+))? --steps-only$/;
const RESTART = /^systemctl restart skep-(\w+)$/;

/** No script that would run `systemctl` or `skep install` reaches a machine. */
async function answerSsh(machines, { host, script, input = '' }) {
  const machine = machines.get(host.replace('.example.com', ''));
  if (!machine || machine.isDestroyed()) return { fault: `ssh: connect to host ${host} port 22: No route to host` };
  const unquoted = script.replaceAll(/['\\]/g, '');
  const [, release, roles, server] = INSTALL.exec(unquoted) ?? [];
  const [cell, router] = input.trim().split(' ');
  if (release) return machine.install(release, roles.split(' '), { server, tokens: { cell, router } });
  if (RESTART.test(script)) return machine.restart(RESTART.exec(script)[1]);
  if (/systemctl|install/.test(unquoted.replace(ASKS_SYSTEMD, '')))
    return { fault: `nothing stands in for: ${script}` };
  return { command: [...machine.enter, 'sh', '-c', script.replace(ASKS_SYSTEMD, 'true')], env: machine.env };
}

/** The same build under another id, as the next release. */
async function packNextRelease(archive, folder) {
  const tar = (...args) => promisify(execFile)('tar', args, { cwd: folder });
  await tar('-xzf', archive, '--one-top-level=skep', '--strip-components=1');
  const file = join(folder, 'skep/package.json');
  writeFileSync(file, readFileSync(file, 'utf8').replace(/("id": "[^"]+)/, '$1-next'));
  await tar('-cf', 'next.tar.gz', '--use-compress-program=gzip -1', 'skep');
  return join(folder, 'next.tar.gz');
}

export async function openLaptop(box, machines) {
  const [bin, cwd, socket] = [box.scratch('bin'), join(box.folder, 'shop'), join(box.folder, 'ssh.socket')];
  cpSync(join(ROOT, 'examples/shop'), cwd, { recursive: true });
  for (const [name, program] of Object.entries({ skep: SKEP, ssh: join(import.meta.dirname, 'ssh.js') })) {
    writeFileSync(join(bin, name), `#!/bin/sh\nexec "${process.execPath}" "${program}" "$@"\n`, { mode: 0o755 });
  }
  const server = createServer(async (request, response) => {
    const answer = await answerSsh(machines, await json(request)).catch((error) => ({ fault: error.message }));
    response.end(JSON.stringify(answer ?? {}));
  });
  await once(server.listen(socket), 'listening');
  onTestFinished(() => server.close());

  // Packed once, where each `setup` would pack it again.
  const packed = await box.skep(['pack-release', '--out', box.scratch('release'), '--node', process.execPath]);
  expect(packed.code, packed.stderr).toBe(0);
  const next = packNextRelease(packed.stdout.trim(), box.scratch('next-release'));
  const env = {
    ...box.env,
    PATH: `${bin}:${box.env.PATH}`,
    REHEARSAL_SOCKET: socket,
    SKEP_ARCHIVE: packed.stdout.trim(),
  };

  const type = (line) =>
    new Promise((resolve) => {
      const done = (error, output) => resolve({ code: error?.code ?? 0, output });
      execFile('sh', ['-ec', `exec 2>&1\n${line}`], { cwd, env }, done).stdin.end();
    });
  const read = (path) => readFileSync(join(cwd, path), 'utf8');
  const write = (path, content) => writeFileSync(join(cwd, path), content);
  return {
    type,
    json: async (command) => JSON.parse((await type(`skep ${command} --json 2>/dev/null`)).output),
    read,
    write,
    edit: (path, before, after) => write(path, read(path).replace(before, after)),
    installNextRelease: async () => (env.SKEP_ARCHIVE = await next),
  };
}
