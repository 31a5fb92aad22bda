import { execFile, spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ROOT } from '../../support/cluster.js';
import { needPeer, PEERS_FOLDER } from '../../support/peers.js';

export const FIXTURES = join(import.meta.dirname, '../fixtures');

/** The released commits. */
export const RELEASES = readdirSync(FIXTURES);

/** For a test that may be the first to need a release, and so waits for its build. */
export const WITH_BUILD = { timeout: 600_000 };

/** Builds the release unless that has been done. Gives the folder of its package, and its command. */
export async function build(commit) {
  await promisify(execFile)('bash', [join(ROOT, '.ci/peers/releases.sh')]);
  const root = join(PEERS_FOLDER, 'releases', commit);
  return { root, program: join(root, 'dist/cli/skep.js') };
}

export function released(context, commit) {
  const isKnown = spawnSync('git', ['cat-file', '-e', commit], { cwd: ROOT }).status === 0;
  needPeer(context, isKnown, `the commit ${commit}, from a clone with history (git fetch --unshallow)`);
  return build(commit);
}

/** The same sandbox, in which commands run this program. */
export function running(box, program) {
  const using = (method) => (args, options) => box[method](args, { program, ...options });
  return { ...box, start: using('start'), skep: using('skep'), daemon: using('daemon') };
}

/** What the command printed. It throws if the command fails. */
export async function outputOf(box, args, options) {
  const { code, stdout, stderr } = await box.skep(args, options);
  if (code !== 0) throw new Error(`skep ${args.join(' ')} exited with ${code}: ${stdout}${stderr}`);
  return stdout;
}

/** Sets the wall clock of the commands that the sandbox starts from now on. It runs on from that time. */
export function setClock(box, timeMs) {
  box.env.NODE_OPTIONS = `--import=${new URL('moved-clock.js', import.meta.url)}`;
  box.env.CLOCK_OFFSET_MS = String(timeMs - Date.now());
}
