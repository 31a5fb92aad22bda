// What every runtime must do.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { DEFAULT_USER as user } from '../../src/model/conventions.js';
import { create } from '../../src/model/messages.js';
import { awaitFile } from './support.js';

/**
 * `prepare()` gives `{ rootFs, scratch, open }` for one test, and cleans up after it. Each `open()` gives a runtime on
 * the same data folder, as a restarted cell would have. Sandboxes need `sh`, `sleep`, `setsid` and `env`.
 */
export function runtimeContract(prepare) {
  async function begin(fields) {
    const { rootFs, scratch, open } = await prepare();
    const definition = create('TaskDefinition', { rootFs });
    const spec = { key: 'one', definition, ports: [], users: [user], mounts: [], volumes: [], ...fields?.(scratch) };
    const runtime = await open();
    return { runtime, spec, open, sandbox: await runtime.create(spec, new AbortController().signal) };
  }

  async function start(sandbox, name, script, { resumeAfter = {}, ...more } = {}) {
    const seen = { stdout: '', stderr: '', cursors: {} };
    const write = (stream, data, cursor) => ((seen[stream] += data), (seen.cursors[stream] = cursor));
    const output = { resumeAfter, write, lost() {} };
    const spec = { name, path: 'sh', args: ['-c', script], dir: '', user, env: new Map([['A', 'b']]), output, ...more };
    return { process: await sandbox.start(spec), seen };
  }

  test('a process gives its status and both streams', async () => {
    const { sandbox } = await begin();
    const { process, seen } = await start(sandbox, 'p', 'printf $A; printf err >&2; exit 3');
    await process.drained;
    expect([await process.exited, seen]).toMatchObject([{ status: 3 }, { stdout: 'b', stderr: 'err' }]);
    await expect(start(sandbox, 'q', '', { path: 'no-such-program' })).rejects.toThrow('no-such-program');
  });

  test('a later runtime attaches to a process by its name, and its output resumes at the cursor', async () => {
    const { runtime, sandbox, spec, open } = await begin();
    const script = `printf before; ${awaitFile('go')}; printf after; exec sleep 600`;
    const first = await start(sandbox, 'p', script);
    await expect.poll(() => first.seen.stdout).toBe('before');
    runtime.close();

    const adopted = await (await open()).adopt(spec, JSON.parse(JSON.stringify(sandbox.saved)));
    expect([adopted.hasProcess('p'), adopted.hasProcess('q'), adopted.interrupted]).toEqual([true, false, false]);
    const { process, seen } = await start(adopted, 'p', script, { resumeAfter: first.seen.cursors });
    await adopted.writeFile('go', '', user);
    await expect.poll(() => seen.stdout).toBe('after');
    process.signal('SIGTERM');
    expect((await process.exited).status).toBe(143);
  });

  test('ending its processes reaches an orphan with its own session and environment', async () => {
    const { sandbox } = await begin();
    const orphan = `(setsid env -i sh -c 'echo $$ >pid; exec sleep 600' >/dev/null 2>&1 &); ${awaitFile('pid')}`;
    await (
      await start(sandbox, 'p', orphan)
    ).process.exited;
    const isAlive = async (name) => {
      const { process } = await start(sandbox, name, 'grep -q "^State:.[^Z]" /proc/$(cat pid)/status');
      return (await process.exited).status === 0;
    };
    expect(await isAlive('before')).toBe(true);
    await sandbox.endProcesses();
    expect(await isAlive('after')).toBe(false);
  });

  test('files go in and out, and mounts appear', async () => {
    const { sandbox } = await begin((scratch) => {
      mkdirSync(join(scratch, 'tree'));
      writeFileSync(join(scratch, 'tree/a'), 'mounted ');
      return { mounts: [{ folder: join(scratch, 'tree'), to: 'dep' }] };
    });
    await sandbox.writeFile('deep/b', 'written', user);
    await sandbox.writeFile('key', '', user, 0o600);
    await (
      await start(sandbox, 'p', 'cat dep/a deep/b >out; stat -c " %a" key >>out')
    ).process.exited;
    expect(await text(await sandbox.readFile('out', user))).toBe('mounted written 600\n');
    await expect(sandbox.readFile('deep', user).then(text)).rejects.toThrow();
  });

  test('each port gets its own host port, and removal leaves nothing', async () => {
    const { runtime, sandbox } = await begin(() => ({ ports: [80, 81] }));
    expect(new Set(sandbox.network.ports.map(({ hostPort }) => hostPort)).size).toBe(2);
    expect(runtime.list()).toEqual(['one']);
    await sandbox.endProcesses();
    await runtime.remove('one');
    expect(runtime.list()).toEqual([]);
  });
}
