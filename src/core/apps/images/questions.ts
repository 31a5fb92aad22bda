// What a cell is asked about an image, and which cell.
import type { ImageRequest } from '../../../api/images.js';
import { rootFsOf } from '../../../manifest/isolation.js';
import { filledIn } from '../../../manifest/late-values.js';
import type { Spec } from '../../../manifest/manifest.js';
import { lrpOf } from '../../../manifest/workloads.js';
import { cells, isReachable } from '../../cells/cells.js';
import { Bidder } from '../../placement/bidder.js';
import { isCompatible } from '../../placement/filters.js';
import { volumeHomes } from '../../placement/volumes.js';
import { needsOf } from '../../state/needs.js';
import type { State } from '../../state/state.js';
import type { Values } from '../records.js';
import { throughMirror } from './root-fs.js';

/** One cell may be unable to reach a registry that others can. */
const CELLS_TO_TRY = 3;

export interface Question {
  /** The same for all work of an app that has one image under the same credentials, which so gets one digest. */
  readonly key: string;
  readonly request: Omit<ImageRequest, 'patienceMs'>;
  /** To try in turn. */
  readonly cellIds: readonly string[];
  /** Some cell could answer, now or once it has dialled again. */
  readonly isAnswerable: boolean;
}

export function keyOf(spec: Spec): string {
  return JSON.stringify([spec.image, spec.imageCredentials?.username, spec.imageCredentials?.password]);
}

/** Only cells that could run the work are asked, since those are what must reach its registry. */
export function questionFor(
  state: State,
  app: string,
  { name, spec }: { name: string; spec: Spec },
  values: Values,
): Question {
  const needs = needsOf(lrpOf(spec, { app, name, revision: 0 }, '', 1));
  const demand = {
    ...needs,
    homes: (needs.reservation.volumes ?? []).flatMap((id) => volumeHomes.get(state, id) ?? []),
  };
  const cellIds: string[] = [];
  let isAnswerable = false;
  for (const [id, cell] of cells.all(state)) {
    if (cell.status === 'lost' || !cell.description.features?.includes('image-look-up')) continue;
    if (!isCompatible(new Bidder(state, cell), demand)) continue;
    isAnswerable = true;
    if (isReachable(state, id) && cellIds.push(id) === CELLS_TO_TRY) break;
  }
  const { username = '', password = '' } =
    filledIn(spec.imageCredentials, (reference) => values[reference] ?? '') ?? {};
  const rootFs = throughMirror(state, rootFsOf(spec.image!)!);
  const request = { kind: 'image', rootFs, imageUsername: username, imagePassword: password, app } as const;
  return { key: keyOf(spec), request, cellIds, isAnswerable };
}

/** One for each key, and one that can be asked if there is any. */
export function distinct(questions: readonly Question[]): Question[] {
  const rank = ({ cellIds, isAnswerable }: Question): number => (cellIds.length > 0 ? 2 : Number(isAnswerable));
  return [...new Map(questions.toSorted((a, b) => rank(a) - rank(b)).map((one) => [one.key, one])).values()];
}
