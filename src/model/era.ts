/** Diego's API as it was in February 2016, or as it is today. */
export type Era = '2016' | 'current';

export interface EraOptions {
  /** By default `current`. */
  era?: Era;
}

export function eraOf(options: EraOptions | undefined): Era {
  const era = options?.era ?? 'current';
  if (era !== '2016' && era !== 'current')
    throw new TypeError(`era is '2016' or 'current', not ${typeof era} ${String(era)}`);
  return era;
}
