import { MAX_INT64 } from './codec/values.js';
import { MILLISECOND_NS } from './go/duration.js';
import { create, type Message, type MessageInit } from './messages.js';
import type { Action } from './schemas.js';

/** By field number: where several are set, the first counts. */
const KINDS = [
  ['download', 'downloadAction'],
  ['upload', 'uploadAction'],
  ['run', 'runAction'],
  ['timeout', 'timeoutAction'],
  ['emit_progress', 'emitProgressAction'],
  ['try', 'tryAction'],
  ['parallel', 'parallelAction'],
  ['serial', 'serialAction'],
  ['codependent', 'codependentAction'],
] as const;

type Kind = (typeof KINDS)[number];
type Unwrapped<Entry> = Entry extends Kind ? { type: Entry[0]; value: NonNullable<Action[Entry[1]]> } : never;

export type ActionType = Kind[0];
/** An action's kind with its fields, ready for a `switch` on `type`. */
export type UnwrappedAction = Unwrapped<Kind>;

const FIELDS = Object.fromEntries(KINDS) as Record<ActionType, Kind[1]>;

/** Undefined for an action of no kind. */
export function unwrapAction(action: Action | undefined): UnwrappedAction | undefined {
  for (const [type, field] of KINDS) {
    const value = action?.[field];
    if (value) return { type, value } as UnwrappedAction;
  }
  return undefined;
}

export function wrapAction({ type, value }: UnwrappedAction): Action {
  return create('Action', { [FIELDS[type]]: value });
}

type ActionInit = MessageInit<'Action'>;

export function run(fields: MessageInit<'RunAction'>): Action {
  return create('Action', { runAction: fields });
}

export function download(fields: MessageInit<'DownloadAction'>): Action {
  return create('Action', { downloadAction: fields });
}

export function upload(fields: MessageInit<'UploadAction'>): Action {
  return create('Action', { uploadAction: fields });
}

/** One after another, until one fails. */
export function serial(...actions: ActionInit[]): Action {
  return create('Action', { serialAction: { actions } });
}

/** All at once, until all have ended. */
export function parallel(...actions: ActionInit[]): Action {
  return create('Action', { parallelAction: { actions } });
}

/** All at once, until one ends. */
export function codependent(...actions: ActionInit[]): Action {
  return create('Action', { codependentAction: { actions } });
}

/** Fails an action that takes too long. The limit is set in the fields of both eras. */
export function timeout(limitMs: number, action: ActionInit): Action {
  const timeoutMs = BigInt(Math.ceil(limitMs));
  return create('Action', { timeoutAction: { action, timeoutMs, deprecatedTimeoutNs: toNanoseconds(timeoutMs) } });
}

/** Ignores the failure of an action. This is Diego's `try`. */
export function attempt(action: ActionInit): Action {
  return create('Action', { tryAction: { action } });
}

export type ProgressMessages = Partial<
  Pick<Message<'EmitProgressAction'>, 'startMessage' | 'successMessage' | 'failureMessagePrefix'>
>;

/** Logs a line before an action and one after it. */
export function emitProgress(messages: ProgressMessages, action: ActionInit): Action {
  return create('Action', { emitProgressAction: { ...messages, action } });
}

/** Clamped to what the field holds. */
export function toNanoseconds(ms: bigint): bigint {
  const ns = ms * MILLISECOND_NS;
  return ns > MAX_INT64 ? MAX_INT64 : ns < -MAX_INT64 ? -MAX_INT64 : ns;
}
