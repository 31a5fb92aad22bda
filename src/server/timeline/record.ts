import { accept } from '../../core/decision.js';
import { type EventDraft, noting } from '../../core/notes.js';
import type { Engine } from '../engine/engine.js';
import type { Identity } from '../http/route.js';

/**
 * Puts on the timeline something that a caller does and that changes no record, such as an `exec`. It resolves once
 * that is committed, so nothing is done unrecorded. A decision that does change records is wrapped in `by` instead.
 */
export async function recordAction(
  engine: Engine,
  { name }: Identity,
  event: Omit<EventDraft, 'level' | 'by'>,
): Promise<void> {
  await engine.execute(() => noting({ ...event, level: 'change', by: name }, accept()));
}
