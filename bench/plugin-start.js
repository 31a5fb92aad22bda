// Time from spawn to the schema reply, with mutual TLS where the protocol has it, beside the Go random provider.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findPlugins, startProvider } from 'skep/plugin';
import { PEERS_FOLDER } from '../test/support/peers.js';

const ROUNDS = 11;
const example = join(import.meta.dirname, '../examples/provider/main.js');
const folder = mkdtempSync(join(tmpdir(), 'skep-bench-'));

async function built(kind, ...flags) {
  const out = join(folder, kind);
  const skep = join(import.meta.dirname, '../dist/cli/skep.js');
  execFileSync(process.execPath, [skep, 'plugin', 'build', example, '--name', 'notes', '--out', out, ...flags]);
  const [{ path }] = await findPlugins([out]);
  return [4, 6].map((protocol) => ({ name: `example, ${kind}`, path, protocol }));
}

async function goProvider(name, peers, protocol) {
  const [found] = await findPlugins([join(PEERS_FOLDER, 'terraform', peers)], { name: 'random' });
  if (!found) console.log(`${name}: skipped, run .ci/peers/terraform.sh`);
  return found ? [{ name, path: found.path, protocol }] : [];
}

const nodeProvider = (name, script, protocol) => ({ name, path: process.execPath, args: [script], protocol });
const subjects = [
  ...(await goProvider('Go random 3.9.0', 'providers-current/plugins', 5)),
  ...(await goProvider('Go random 2.2.1', 'providers-both/bin', 4)),
  ...(await built('executable')),
  ...(await built('script', '--script')),
  ...[4, 6].map((protocol) => nodeProvider('example, not bundled', example, protocol)),
].map((subject) => ({ ...subject, times: [] }));

try {
  // Subjects take turns, so that a busy moment falls on all of them. The first round only warms up the host.
  for (let round = 0; round <= ROUNDS; round++) {
    for (const { path, args, protocol, times } of subjects) {
      const start = performance.now();
      const provider = await startProvider(path, { args, protocols: [protocol] });
      if (round > 0) times.push(performance.now() - start);
      await provider.close();
    }
  }
} finally {
  rmSync(folder, { recursive: true });
}

const median = (times) => times.toSorted((one, other) => one - other)[times.length >> 1];
console.log(`spawn to schema reply, median of ${ROUNDS}`);
for (const { name, protocol, times } of subjects) {
  const ratio = (median(times) / median(subjects[0].times)).toFixed(1);
  console.log(
    `${name.padEnd(22)} protocol ${protocol}  ${median(times).toFixed(0).padStart(4)} ms  ${ratio} x the first`,
  );
}
