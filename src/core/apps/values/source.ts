import type { State } from '../../state/state.js';
import type { App, Revision } from '../records.js';

/** One kind of reference. `name` is what follows its first dot. */
export interface ValueSource {
  /** What a revision is to keep, asked once its preparations are done. Work whose kept value differs is replaced. */
  pin(state: State, of: { app: App; content: Revision }, name: string): string | undefined;
  /** For a value that may change under running work: what the kept one stands for now. By default, itself. */
  resolve?(state: State, name: string, pinned: string): string | undefined;
  /** It is never shown, even if a process prints it as it crashes. */
  readonly isSecret: boolean;
}
