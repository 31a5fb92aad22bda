import type { DesiredLRP, TaskDefinition } from '../../model/schemas.js';

/** What a container takes from its cell, besides one container slot. */
export interface Reservation {
  readonly memoryMb: number;
  readonly diskMb: number;
}

/** Everything that decides where work can go. */
export interface Needs {
  /** Equal for equal needs. */
  readonly key: string;
  readonly scheme: string;
  /** For a preloaded root file system. */
  readonly stack?: string;
  readonly tags: readonly string[];
  readonly volumeDrivers: readonly string[];
  readonly reservation: Reservation;
}

export const NOTHING_RESERVED: Reservation = { memoryMb: 0, diskMb: 0 };

export function needsOf({ rootFs, placementTags, volumeMounts, memoryMb, diskMb }: DesiredLRP | TaskDefinition): Needs {
  const [, written = '', rest] = /^([^:]*):([^?#]*)/.exec(rootFs) ?? [];
  const scheme = written.toLowerCase();
  const needs = {
    scheme,
    stack: scheme === 'preloaded' || scheme === 'preloaded+layer' ? rest : undefined,
    tags: placementTags,
    volumeDrivers: volumeMounts.map(({ driver }) => driver),
    reservation: { memoryMb, diskMb },
  };
  return { key: JSON.stringify(needs), ...needs };
}
