import { randomBytes } from 'node:crypto';
import type { Message } from '../../model/messages.js';
import { actionStep } from '../steps/action-step.js';
import type { Progress, StepContext } from '../steps/context.js';
import type { Probe } from './probes.js';

const MAX_DETAIL_CHARACTERS = 1000;
const UNRECORDED: Progress = { beganAtMs: () => undefined, resultOf: () => undefined, begin() {}, end() {} };

/** A `monitor` action as a probe. What a failed run printed is its detail. */
export function monitorProbe(action: Message<'Action'>, source: string, context: StepContext): Probe['run'] {
  return async (signal) => {
    let printed = '';
    const capture = (data: Buffer): void => void (printed = (printed + data.toString()).slice(-MAX_DETAIL_CHARACTERS));
    const place = { path: `monitor-${randomBytes(6).toString('hex')}`, source };
    const step = actionStep(action, place, { ...context, progress: UNRECORDED, monitor: { capture, quiet: false } });
    const { failure } = await step(signal, () => {});
    return failure && (printed.trim() || failure.reason);
  };
}
