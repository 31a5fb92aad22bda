import { once } from 'node:events';
import { expect } from 'vitest';

/** For the app `shop`, whose service `web` has two instances, `WORD=hello`, and a file `marker` in its folder. */
export async function checkExec(box) {
  const exec = (args, options) => box.skep(['exec', ...args], options);
  const script = 'echo $WORD $INSTANCE_INDEX; cat marker; cat >&2; exit 7';
  expect(await exec(['shop/web/1', '--', 'sh', '-c', script], { input: 'typed' })).toMatchObject({
    code: 7,
    stdout: 'hello 1\nhere\n',
    stderr: 'typed',
  });

  const large = 'x'.repeat(3_000_000);
  expect((await exec(['shop', '--', 'cat'], { input: large })).stdout === large).toBe(true);

  const onTerminal = await exec(['-t', 'shop/web', '--', 'sh', '-c', 'test -t 0 && test -t 1 && echo yes; exit 3']);
  expect(onTerminal).toMatchObject({ code: 3, stdout: expect.stringContaining('yes\r\n') });

  const refusals = await Promise.all([
    exec(['shop/web/5']),
    exec(['shop/db']),
    exec(['shop', '--', 'no-such-program']),
  ]);
  expect(refusals.map(({ code, stderr }) => [code, stderr.trim()])).toEqual([
    [1, 'skep: shop/web has no running instance 5'],
    [1, 'skep: shop has no service "db". It has web.'],
    [1, 'skep: no-such-program: no such program on PATH'],
  ]);

  // A command does not outlive its caller.
  const left = box.start(['exec', 'shop', '--', 'sh', '-c', 'trap "" HUP; echo $$; exec sleep 600']);
  await once(left.child.stdout, 'data');
  await left.stop('SIGKILL');
  const isThere = async () =>
    (await exec(['shop', '--', 'test', '-e', `/proc/${left.output.stdout.trim()}`])).code === 0;
  await expect.poll(isThere).toBe(false);
}
