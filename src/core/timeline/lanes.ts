// The timeline's bounds. Each kind of event has its own, so that a flood of one pushes out none of another.
import type { Level } from '../../api/timeline.js';
import type { EventDraft } from '../notes.js';
import { SECOND_NS } from '../time.js';

export const MAX_AGE_MS = 30 * 24 * 60 * 60_000;
/** Work gets events of its own up to a number in each window, and a summary of the rest at the window's end. */
export const WINDOW_NS = 5n * SECOND_NS;
/** Of one type, for one LRP, job, or domain of tasks. */
export const PER_SOURCE = 10;

export interface Lane {
  readonly kept: number;
  readonly perWindow: number;
}

const DEPLOYS: Lane = { kept: 2000, perWindow: Infinity };
const CELLS: Lane = { kept: 2000, perWindow: Infinity };
const APP_WORK: Record<Level, Lane> = {
  problem: { kept: 1500, perWindow: 250 },
  change: { kept: 1000, perWindow: 250 },
  routine: { kept: 1500, perWindow: 100 },
};
const RAW_WORK: Record<Level, Lane> = {
  problem: { kept: 1000, perWindow: 50 },
  change: { kept: 500, perWindow: 20 },
  routine: { kept: 500, perWindow: 20 },
};

export function laneOfWork(level: Level, ofApp: boolean): Lane {
  return (ofApp ? APP_WORK : RAW_WORK)[level];
}

export function laneOf({ type, level, app }: EventDraft): Lane {
  if (/^(instance|lrp|task|run)-/.test(type)) return laneOfWork(level, app !== undefined);
  return /^(cell|router|server)-/.test(type) ? CELLS : DEPLOYS;
}
