import { randomBytes } from 'node:crypto';
import { withoutUrlCredentials } from '../../api/url-secrets.js';
import type { Message } from '../../model/messages.js';
import { faultBehind } from '../condition.js';
import { actionStep } from '../steps/action-step.js';
import type { Progress, StepContext } from '../steps/context.js';
import type { Probe } from './probes.js';

const MAX_DETAIL_CHARACTERS = 1000;
const UNRECORDED: Progress = { beganAtMs: () => undefined, resultOf: () => undefined, begin() {}, end() {} };

/** A `monitor` action as a probe. What a failed run printed is its detail, and with `quiet` is all that is logged. */
export function monitorProbe(
  action: Message<'Action'>,
  { source, quiet }: { source: string; quiet: boolean },
  context: StepContext,
): Probe['run'] {
  let logged = '';
  return async (signal) => {
    let printed = '';
    const capture = (data: Buffer): void => void (printed = (printed + data.toString()).slice(-MAX_DETAIL_CHARACTERS));
    const place = { path: `monitor-${randomBytes(6).toString('hex')}`, source };
    let cellFault: string | undefined;
    const noteError: StepContext['noteError'] = (error, where) => {
      cellFault ??= faultBehind(error);
      context.noteError(error, where);
    };
    const step = actionStep(action, place, {
      ...context,
      noteError,
      progress: UNRECORDED,
      monitor: { capture, quiet },
    });
    const { failure } = await step(signal, () => {});
    if (failure && cellFault !== undefined) return { because: `the cell could not run the check: ${cellFault}` };
    // Programs such as wget repeat the URL that they were given, which a reader may not see.
    printed = withoutUrlCredentials(printed);
    const isFirst = printed !== logged;
    if (quiet && failure && isFirst && printed.trim())
      context.log.say(source, `Health check failed: ${printed.trim()}`);
    logged = failure ? printed : '';
    return failure && (printed.trim() || failure.reason);
  };
}
