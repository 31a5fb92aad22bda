import type { VolumeOperation } from '../../api/volumes/operations.js';
import { describeOperation, nameOfOperation } from '../../api/volumes/words.js';
import { printable } from './style.js';
import { age } from './words.js';

export function operationLine(operation: VolumeOperation): string {
  const { service, startedAt, endedAt } = operation;
  const when = endedAt ? `${age(endedAt)} ago` : `for ${age(startedAt)}`;
  return printable(`${service}: ${nameOfOperation(operation)}, ${when}: ${describeOperation(operation)}`);
}
