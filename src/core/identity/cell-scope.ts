import { ARTIFACT_PREFIX } from '../../model/conventions.js';
import type { State } from '../state/state.js';

/** Whether any work that has been placed on the cell names this artifact. */
export function cellNeedsArtifact(state: State, cellId: string, sha256: string): boolean {
  const { instances, tasks } = state.ledger(cellId);
  const processGuids = new Set([...instances].map(({ processGuid }) => processGuid));
  const definitions = [...tasks, ...[...processGuids].map((guid) => state.desired.get(guid))];
  return definitions.some((record) => record?.bytes.includes(ARTIFACT_PREFIX + sha256));
}
