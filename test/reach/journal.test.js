import { execFileSync, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { apply } from '../apps/support.js';
import { sandbox } from '../support/cluster.js';
import { needPeer } from '../support/peers.js';

const JOURNALD = '/lib/systemd/systemd-journald';
/** In namespaces of its own, so that it touches nothing of the machine's. */
const START = `set -e; mount -t tmpfs none /run; mount -t tmpfs none /var/log; mkdir -p /run/systemd/journald.conf.d
printf '[Journal]\\nStorage=volatile\\nReadKMsg=no\\nAudit=\\n' >/run/systemd/journald.conf.d/test.conf
echo 0123456789abcdef0123456789abcdef >/run/id; mount --bind /run/id /etc/machine-id; exec ${JOURNALD}`;

test('a cell hands whole lines to the real journal, with their labels and without secrets', async (context) => {
  needPeer(
    context,
    existsSync(JOURNALD) && process.getuid() === 0,
    "be root, with Debian's systemd (.ci/peers/shells.sh)",
  );
  const journald = spawn('unshare', ['--mount', '--net', 'sh', '-c', START], { stdio: 'ignore' });
  onTestFinished(() => journald.kill('SIGKILL'));
  const run = `/proc/${journald.pid}/root/run`;
  await expect.poll(() => existsSync(`${run}/id`) && existsSync(`${run}/systemd/journal/socket`)).toBe(true);

  const box = sandbox();
  await expect(box.dev('--journal', '--journal-socket', '/no/socket')).rejects.toThrow(/is not its socket/);
  await box.dev('--id', 'one', '--journal', '--journal-socket', `${run}/systemd/journal/socket`);
  await box.skep(['secret', 'set', 'shop/key'], { input: 'hunter2' });
  const command = `printf 'grüß hun'; sleep 0.2; printf 'ter2\\n\\nSKEP_APP=other\\n'; echo oops >&2; exec sleep 3600`;
  await apply(box, { services: { web: { command, env: { KEY: '${{ secrets.key }}' } } } }, '--detach');
  const read = () =>
    execFileSync('nsenter', ['-m', '-t', journald.pid, 'journalctl', '-o', 'json', 'SKEP_APP=shop'], {
      encoding: 'utf8',
    })
      .split('\n')
      .flatMap((line) => (line ? JSON.parse(line) : []));
  const labels = { SYSLOG_IDENTIFIER: 'shop/web', SKEP_NAME: 'web', SKEP_INDEX: '0', SKEP_CELL: 'one' };
  // The two streams keep no order between them.
  const byStream = () => read().sort((a, b) => b.SKEP_STREAM.localeCompare(a.SKEP_STREAM));
  await expect.poll(byStream, { interval: 200 }).toMatchObject([
    { ...labels, MESSAGE: 'grüß [secret]', SKEP_STREAM: 'stdout' },
    { ...labels, MESSAGE: '' },
    { ...labels, MESSAGE: 'SKEP_APP=other' },
    { ...labels, MESSAGE: 'oops', SKEP_STREAM: 'stderr' },
  ]);
});
