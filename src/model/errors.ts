import { type Error as ErrorMessage, Error_Type, Task_State } from './schemas.js';

export type ErrorType = keyof typeof Error_Type;

/** A failure as the BBS API reports it. Compare `type`; the message is for people. */
export class BbsError extends Error {
  override name = 'BbsError';

  constructor(
    readonly type: ErrorType,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** Every rule that a message breaks. */
export class ValidationError extends BbsError {
  override name = 'ValidationError';

  constructor(readonly faults: readonly string[]) {
    super('InvalidRequest', faults.join(', '));
  }
}

const STANDARD_TEXTS = {
  ActualLRPCannotBeClaimed: 'cannot claim actual LRP',
  ActualLRPCannotBeCrashed: 'cannot crash actual LRP',
  ActualLRPCannotBeEvacuated: 'cannot evacuate actual LRP',
  ActualLRPCannotBeFailed: 'cannot fail actual LRP',
  ActualLRPCannotBeRemoved: 'cannot remove actual LRP',
  ActualLRPCannotBeStarted: 'cannot start actual LRP',
  ActualLRPCannotBeStopped: 'cannot stop actual LRP',
  ActualLRPCannotBeUnclaimed: 'cannot unclaim actual LRP',
  Deadlock: 'the request failed due to deadlock',
  Deserialize: 'could not deserialize record',
  DesiredLRPCannotBeUpdated: 'cannot update desired LRP',
  FailedToOpenEnvelope: 'could not open envelope',
  GUIDGeneration: 'cannot generate random guid',
  InvalidRequest: 'the request received is invalid',
  LockCollision: 'lock already exists',
  ResourceConflict: 'the requested resource is in a conflicting state',
  ResourceExists: 'the requested resource already exists',
  ResourceNotFound: 'the requested resource could not be found',
  UnknownError: 'the request failed for an unknown reason',
} satisfies Partial<Record<ErrorType, string>>;

/** Both have the type `InvalidJSON`. */
const JSON_TEXTS = { SerializeJSON: 'could not serialize JSON', DeserializeJSON: 'could not deserialize JSON' };

export type StandardErrorName = keyof typeof STANDARD_TEXTS | keyof typeof JSON_TEXTS;

/** One of Diego's predefined errors, with its usual text. */
export function standardError(name: StandardErrorName): BbsError {
  return name === 'SerializeJSON' || name === 'DeserializeJSON'
    ? new BbsError('InvalidJSON', JSON_TEXTS[name])
    : new BbsError(name, STANDARD_TEXTS[name]);
}

export function taskTransitionError(from: Task_State, to: Task_State): BbsError {
  const text = `Cannot transition from ${Task_State[from] ?? from} to ${Task_State[to] ?? to}`;
  return new BbsError('InvalidStateTransition', text);
}

export function runningOnDifferentCellError(expectedCellId: string, actualCellId: string): BbsError {
  return new BbsError('RunningOnDifferentCell', `Running on cell ${actualCellId} not ${expectedCellId}`);
}

export function invalidFieldError(field: string): ValidationError {
  return new ValidationError([`Invalid field: ${field}`]);
}

export function invalidModificationError(field: string): ValidationError {
  return new ValidationError([`attempt to make invalid change to field: ${field}`]);
}

/** Anything thrown, as the `error` field of a response. What is no `BbsError` becomes `UnknownError`. */
export function errorToMessage(error: unknown): ErrorMessage {
  return {
    $typeName: 'skep.bbs.Error',
    type: error instanceof BbsError ? Error_Type[error.type] : Error_Type.UnknownError,
    message: error instanceof Error ? error.message : String(error),
  };
}

/** The `error` field of a response, as something to throw. */
export function errorFromMessage({ type, message }: ErrorMessage): BbsError {
  return new BbsError((Error_Type[type] as ErrorType | undefined) ?? 'UnknownError', message);
}
