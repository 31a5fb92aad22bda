// Which image each service and job of a revision runs. A revision of the first release has no record, and runs by tag.
import * as z from 'zod';
import { imageFacts } from '../../../api/images.js';
import type { State } from '../../state/state.js';
import { Table } from '../../state/table.js';
import { revisionKey } from '../records.js';

const pin = z.object({
  /** The service or job. */
  name: z.string(),
  /** As the manifest has it. */
  image: z.string(),
  /** While a look-up is awaited, what holds if that fails. */
  found: imageFacts.optional(),
  /** The deploy waits for an `awaited` one. A `postponed` one is made once there is a cell that can make it. */
  lookUp: z.enum(['awaited', 'postponed']).optional(),
  /** The deploy needs the image, and has nothing to fall back on. */
  isRequired: z.literal(true).optional(),
  /** Why the last look-up failed. */
  fault: z.string().optional(),
});
export type Pin = Readonly<z.infer<typeof pin>>;

const revisionPins = z.object({ app: z.string(), revision: z.int(), pins: z.array(pin).readonly() });
export type RevisionPins = Readonly<z.infer<typeof revisionPins>>;

/** Under the revision's key. */
export const imagePins = new Table<RevisionPins>('app-images', revisionPins);

const byProgress = imagePins.index(({ pins }) => (pins.some(({ lookUp }) => lookUp) ? 'open' : undefined));

/** Those with a look-up that is yet to be made. */
export function openPins(state: State): RevisionPins[] {
  return [...byProgress(state, 'open').values()];
}

export function pinsOf(state: State, app: string, revision: number | undefined): readonly Pin[] {
  return imagePins.get(state, revisionKey(app, revision ?? 0))?.pins ?? [];
}

export function pinIn(pins: readonly Pin[], name: string): Pin | undefined {
  return pins.find((one) => one.name === name);
}

export function digestIn(pins: readonly Pin[], name: string): string | undefined {
  return pinIn(pins, name)?.found?.digest;
}

export function isAwaited({ lookUp }: Pin): boolean {
  return lookUp === 'awaited';
}

/** Why a deploy with these pins fails, if it does. */
export function missingImage(pins: readonly Pin[]): string | undefined {
  const lacking = pins.find(({ isRequired, fault }) => isRequired && fault !== undefined);
  return lacking && `${lacking.name} cannot pull ${lacking.image}: ${lacking.fault}`;
}
