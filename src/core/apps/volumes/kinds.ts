// What is particular to each kind of operation. All else about one is the same for every kind.
import { removal } from '../../../api/volumes/link.js';
import type { VolumeOperation } from '../../../api/volumes/operations.js';
import { accept, type Context, type Decision } from '../../decision.js';
import { isListedOn, volumeHomes } from '../../placement/volumes.js';
import type { State } from '../../state/state.js';
import { backupKind, restoreKind } from './backups/kinds.js';

export interface OperationKind {
  /** For its cell's job. It is worked out for each order and never stored, so it may hold secrets. */
  input?(state: State, operation: VolumeOperation): unknown;
  /** Part of the decision that ends it, whether `done` or `failed`. */
  ended?(state: State, operation: VolumeOperation, context: Context): Decision;
}

export const KINDS: Record<VolumeOperation['kind'], OperationKind> = {
  move: {},
  revert: { input: (_state, { details }) => details },
  remove: {
    input: (_state, { details }) => removal.parse(details),
    ended(state, { phase, volumes, cellId, folderId }) {
      const gone = volumes.filter((id) => phase === 'done' && isListedOn(state, id, { id: cellId, folderId }));
      return accept(gone.map((id) => volumeHomes.put(state, id, undefined)));
    },
  },
  backup: backupKind,
  restore: restoreKind,
};
