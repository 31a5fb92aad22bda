// Brings a machine's daemons to their new units, one after the other. After a failure the machine works as it did.
import { sleep, systemClock } from '../platform/clock.js';
import { messageOf } from '../platform/errors.js';
import { type Daemon, DaemonChange, isUpToDate, stateOf } from './daemon.js';
import { type Role, unitOf } from './layout.js';
import type { Say } from './system.js';
import { systemctl } from './systemd.js';

/** A daemon may be ready, and then fall over at the first thing that it is asked. */
const WATCH_MS = 3000;

/**
 * Called just before each role starts, since a cell or router gets its URL and token from the server that started
 * earlier.
 */
export type Planner = (role: Role) => { daemon: Daemon; token: () => Promise<string | undefined> };

/**
 * Goes back no further than it must. A new server works with older cells and routers, and putting its old store back
 * would lose what it has committed since.
 */
async function goBack(changes: readonly DaemonChange[]): Promise<string[]> {
  const firstBroken = (await Promise.all(changes.map((change) => change.holds()))).indexOf(false);
  const sound = firstBroken < 0 ? changes : changes.slice(0, firstBroken);
  const outcomes = [];
  for (const change of changes.slice(sound.length)) outcomes.push(await change.undo());
  const isEnough = !outcomes.some(({ isCutOff }) => isCutOff);
  for (const change of sound) {
    if (isEnough) change.keep();
    else outcomes.push(await change.undo());
  }
  return outcomes.flatMap(({ lines }) => lines);
}

export async function bringUp(roles: readonly Role[], plan: Planner, say: Say): Promise<void> {
  // Before the server restarts, which takes the others' links for a moment.
  const states = await Promise.all(roles.map(stateOf));
  const changes: DaemonChange[] = [];
  try {
    for (const [at, role] of roles.entries()) {
      const { daemon, token } = plan(role);
      if (isUpToDate(daemon, states[at]!)) {
        await systemctl('enable', '--no-reload', unitOf(role));
        say(`The ${role} is up to date`);
        continue;
      }
      const [change, joinToken] = [new DaemonChange(daemon, states[at]!, say), await token()];
      changes.push(change);
      await change.make(joinToken);
    }
    if (changes.some(({ before }) => before.isActive)) await sleep(systemClock, WATCH_MS);
    for (const change of changes) {
      if (!(await change.holds())) throw await change.failure('ended soon after its start');
    }
  } catch (cause) {
    const lines = await goBack(changes).catch((error: unknown) => [`Going back failed too: ${messageOf(error)}`]);
    throw new Error([messageOf(cause), ...lines].join('\n'), { cause });
  }
  for (const change of changes) change.keep();
}
