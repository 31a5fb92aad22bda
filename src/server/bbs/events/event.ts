import type { Change } from '../../../core/decision.js';
import type { Bytes } from '../../../core/state/bytes.js';

export interface BbsEvent {
  readonly name: string;
  readonly message: Bytes;
  /** The cells whose filter lets it through. Absent: any filter does. */
  readonly cellIds?: readonly string[];
}

/** The events that one of the streams makes of a change. */
export type Feed = (change: Change, traceId: string) => BbsEvent[];
