import { formatDuration } from '../go/duration.js';
import { isAbsoluteUrl } from '../go/url.js';
import { MIN_BACKOFF_NS } from '../restart.js';
import type { CellCapacity } from '../schemas.js';
import type { Faults, Rules } from './faults.js';

function checkCapacity(capacity: CellCapacity, faults: Faults): void {
  faults.invalidIf(capacity.memoryMb <= 0, 'memory_mb');
  faults.invalidIf(capacity.diskMb < 0, 'disk_mb');
  faults.invalidIf(capacity.containers <= 0, 'containers');
}

export const clusterRules = {
  BBSPresence({ id, url }, faults) {
    faults.invalidIf(!id, 'id');
    faults.invalidIf(!url, 'url');
    faults.invalidIf(!isAbsoluteUrl(url), 'url');
  },
  CellCapacity: checkCapacity,
  CellPresence(cell, faults) {
    const current = faults.era === 'current';
    faults.invalidIf(!cell.cellId, 'cell_id');
    faults.invalidIf(!cell.repAddress, 'rep_address');
    faults.invalidIf(current && cell.repUrl !== '' && !/^https?:\/\//.test(cell.repUrl), 'rep_url');
    faults.required('capacity', cell.capacity, checkCapacity);
    faults.invalidIf(current && Object.entries(cell.annotations).flat().includes(''), 'annotations');
  },
  RestartCalculator({ maxBackoffDuration }, faults) {
    if (maxBackoffDuration >= MIN_BACKOFF_NS) return;
    const [longest, shortest] = [maxBackoffDuration, MIN_BACKOFF_NS].map(formatDuration);
    faults.add(`MaxBackoffDuration '${longest}' must be larger than CrashBackoffMinDuration '${shortest}'`);
  },
  UpsertDomainRequest: (request, faults) => faults.invalidIf(!request.domain, 'domain'),
} satisfies Rules;
