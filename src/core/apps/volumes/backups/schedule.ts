// A service's scheduled backups. Times that were missed count as one, which stays due until a backup has succeeded.
import { timesOf } from '../../../../manifest/cron.js';
import { same } from '../../../../manifest/manifest.js';
import { accept, type Context, type Decision, together } from '../../../decision.js';
import { isHeld } from '../../../hold/hold.js';
import { homesOfService } from '../../../placement/volumes.js';
import type { State } from '../../../state/state.js';
import { HOUR_NS, MILLISECOND_NS, MINUTE_NS, msOf, nsOf } from '../../../time.js';
import { lastBackups } from '../../../volumes/last-backups.js';
import { operationOn } from '../../../volumes/operations.js';
import { declaredVolumes } from '../service.js';
import { beginBackup } from './begin.js';
import { retryAtNs } from './failure.js';
import { type BackupPlan, backupPlans } from './plans.js';
import { backupOf } from './policy.js';

/** Each attempt may pause the service. */
const RETRIES = { firstNs: 5n * MINUTE_NS, longestNs: 6n * HOUR_NS };

/** After a lost machine, the latest snapshot must not become one of an empty database. */
function beganAnew(state: State, service: string): string | undefined {
  const [last, homes] = [lastBackups.get(state, service), [...homesOfService(state, service).values()]];
  const isNew = ({ madeAtNs }: { madeAtNs?: string }): boolean => BigInt(madeAtNs ?? 0) > nsOf(last!.time);
  if (!last || homes.length === 0 || !homes.every(isNew)) return undefined;
  return (
    `its volumes began empty after its last backup. Run \`skep volume restore ${service}\` for the old data, ` +
    `or \`skep volume backup ${service}\` to go on with the new`
  );
}

function onTheClock(
  state: State,
  service: string,
  plan: BackupPlan | undefined,
  nowMs: number,
): BackupPlan | undefined {
  const schedule = backupOf(state, service)?.schedule;
  if (!schedule)
    return plan?.failure && declaredVolumes(state, service).length > 0 ? { failure: plan.failure } : undefined;
  const nextMs = timesOf(schedule)(nowMs);
  const hasCome = same(plan?.schedule, schedule) && plan?.nextMs !== undefined && plan.nextMs <= nowMs;
  const due = hasCome ? { sinceMs: plan.due?.sinceMs ?? plan.nextMs!, lastMs: nowMs } : plan?.due;
  return { ...plan, schedule, nextMs, due };
}

export function keepPlan(state: State, service: string, context: Context): { decision?: Decision; wakeAtNs?: bigint } {
  const { nowNs } = context;
  const before = backupPlans.get(state, service);
  let plan = onTheClock(state, service, before, msOf(nowNs));
  let wakeAtNs = plan?.nextMs === undefined ? undefined : BigInt(plan.nextMs) * MILLISECOND_NS;
  let begun: Decision<unknown> | undefined;
  if (plan?.due && !operationOn(state, service)) {
    const { failure, due } = plan;
    const retryNs = failure && Date.parse(failure.at) >= due.lastMs ? retryAtNs(failure, RETRIES, nowNs) : 0n;
    if (retryNs > nowNs) {
      if (wakeAtNs === undefined || retryNs < wakeAtNs) wakeAtNs = retryNs;
    } else if (homesOfService(state, service).size === 0 && !lastBackups.get(state, service)) {
      // It has never run, so there is nothing to lose.
      plan = { ...plan, due: undefined, obstacle: undefined };
    } else {
      const obstacle = isHeld(state) ? 'the cluster is on hold' : beganAnew(state, service);
      const attempt = obstacle === undefined ? beginBackup(state, service, undefined, context) : undefined;
      if (attempt?.ok) begun = attempt;
      plan = { ...plan, obstacle: attempt?.ok === false ? attempt.error.message : obstacle };
    }
  }
  const stored = same(before, plan) ? undefined : accept([backupPlans.put(state, service, plan)]);
  return { wakeAtNs, decision: (stored ?? begun) && together([stored ?? accept(), begun ?? accept()]) };
}
