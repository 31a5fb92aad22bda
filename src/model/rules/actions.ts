import { unwrapAction } from '../actions.js';
import { MAX_NESTING, TOO_DEEP } from '../limits.js';
import type { Action, DownloadAction, RunAction, TimeoutAction, UploadAction } from '../schemas.js';
import type { Faults, Rules } from './faults.js';

const CHECKSUM_ALGORITHMS = ['md5', 'sha1', 'sha256'];

export function checkChecksum(source: { checksumAlgorithm: string; checksumValue: string }, faults: Faults): void {
  if (faults.era === '2016') return;
  const { checksumAlgorithm: algorithm, checksumValue: value } = source;
  if (algorithm && value) faults.invalidIf(!CHECKSUM_ALGORITHMS.includes(algorithm.toLowerCase()), 'invalid algorithm');
  else if (value) faults.invalid('checksum algorithm');
  else if (algorithm) faults.invalid('checksum value');
}

function checkDownload(download: DownloadAction, faults: Faults): void {
  faults.invalidIf(!download.from, 'from');
  faults.invalidIf(!download.to, 'to');
  faults.invalidIf(!download.user, 'user');
  checkChecksum(download, faults);
}

function checkUpload(upload: UploadAction, faults: Faults): void {
  faults.invalidIf(!upload.to, 'to');
  faults.invalidIf(!upload.from, 'from');
  faults.invalidIf(!upload.user, 'user');
}

function checkRun(run: RunAction, faults: Faults): void {
  faults.invalidIf(!run.path, 'path');
  faults.invalidIf(!run.user, 'user');
}

function checkWrapper({ action }: { action?: Action }, faults: Faults): void {
  faults.required('action', action, checkAction);
}

function checkTimeout(timeout: TimeoutAction, faults: Faults): void {
  checkWrapper(timeout, faults);
  if (faults.era === '2016') faults.invalidIf(timeout.deprecatedTimeoutNs <= 0n, 'timeout');
  else faults.invalidIf(timeout.timeoutMs <= 0n, 'timeout_ms');
}

function checkList({ actions }: { actions: Action[] }, faults: Faults): void {
  faults.invalidIf(actions.length === 0, 'actions');
  // JSON can put a null in the list.
  actions.forEach((action, index) => faults.required(`action at index ${index}`, action, checkAction));
}

function checkKind(action: Action, faults: Faults): void {
  const inner = unwrapAction(action);
  switch (inner?.type) {
    case undefined:
      return faults.invalid('inner-action');
    case 'download':
      return checkDownload(inner.value, faults);
    case 'upload':
      return checkUpload(inner.value, faults);
    case 'run':
      return checkRun(inner.value, faults);
    case 'timeout':
      return checkTimeout(inner.value, faults);
    case 'emit_progress':
    case 'try':
      return checkWrapper(inner.value, faults);
    case 'parallel':
    case 'serial':
    case 'codependent':
      return checkList(inner.value, faults);
  }
}

export function checkAction(action: Action, faults: Faults): void {
  if (faults.depth === MAX_NESTING) return faults.add(TOO_DEEP);
  faults.depth++;
  checkKind(action, faults);
  faults.depth--;
}

/** The `action` of an LRP, a task or a sidecar. */
export function checkMainAction(action: Action | undefined, faults: Faults): void {
  if (action) faults.under('action', action, checkAction);
  else faults.add('invalid action type');
}

export const actionRules = {
  Action: checkAction,
  CodependentAction: checkList,
  DownloadAction: checkDownload,
  EmitProgressAction: checkWrapper,
  ParallelAction: checkList,
  RunAction: checkRun,
  SerialAction: checkList,
  TimeoutAction: checkTimeout,
  TryAction: checkWrapper,
  UploadAction: checkUpload,
} satisfies Rules;
