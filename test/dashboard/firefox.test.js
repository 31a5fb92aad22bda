// The tests of two files again, in Firefox. It looks a name up whatever its settings say, so it gets only loopback.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { ROOT } from '../support/cluster.js';
import { findOnPath, needPeer } from '../support/peers.js';

const FILES = ['test/dashboard/page.test.js', 'test/dashboard/safety.test.js'];

test("the page's main paths and its guards work in Firefox", { timeout: 600_000 }, async (context) => {
  const ip = findOnPath('ip');
  needPeer(context, findOnPath('firefox-esr') && ip && process.getuid() === 0, 'be root, and run .ci/peers/firefox.sh');
  const vitest = [process.execPath, join(ROOT, 'node_modules/vitest/vitest.mjs'), 'run', '--maxWorkers=1', ...FILES];
  // The shell is process 1, so everything ends with it.
  const namespaces = ['--net', '--pid', '--mount-proc', '--kill-child'];
  const child = spawn('unshare', [...namespaces, 'sh', '-c', '"$0" link set lo up && "$@"; exit', ip, ...vitest], {
    cwd: ROOT,
    env: { ...process.env, SKEP_TEST_BROWSER: 'firefox', NO_COLOR: '1' },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  onTestFinished(() => child.kill('SIGKILL'));
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  expect(code, stdout + stderr).toBe(0);
});
