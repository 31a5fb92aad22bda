import type { Problem } from '../../api/overview.js';

/** A problem whose details are worked out only if it is among those listed. */
export interface Finding {
  readonly severity: Problem['severity'];
  describe(): Omit<Problem, 'severity'>;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
