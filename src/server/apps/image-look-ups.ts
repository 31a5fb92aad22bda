import { type ImageAnswer, imageAnswer, type ImageFacts } from '../../api/images.js';
import { requestFor } from '../../core/apps/deploy/apply.js';
import { dueLookUps, endLookUp, type LookUp } from '../../core/apps/images/look-ups.js';
import { questionsFor } from '../../core/apps/images/pinning.js';
import { imagePins } from '../../core/apps/images/pins.js';
import type { Question } from '../../core/apps/images/questions.js';
import { apps, workIn } from '../../core/apps/records.js';
import { resourceDeploys } from '../../core/apps/resources/records.js';
import { lacksForWork } from '../../core/apps/rights/work.js';
import { cells, links } from '../../core/cells/cells.js';
import { accept, answering, type Change } from '../../core/decision.js';
import { nodes } from '../../core/nodes/nodes.js';
import type { Viewer } from '../../core/viewer.js';
import type { Manifest, Work } from '../../manifest/manifest.js';
import { sleep } from '../../platform/clock.js';
import { splitLines } from '../../platform/lines.js';
import { valueOf } from '../http/http-error.js';
import type { ServerParts } from '../parts.js';

const PATIENCE_MS = 300_000;
/** Nobody should wait long for a restart that can do without the registry. */
const PATIENCE_WITH_FALLBACK_MS = 60_000;
/** For the cell's own answer to arrive, once its patience is over. */
const GRACE_MS = 5000;
const PAUSE_AFTER_SILENCE_MS = 1000;
const SILENT_ROUNDS = 3;
const MAX_AT_ONCE = 64;
const MAX_FAULT_CHARACTERS = 1000;
const WATCHED = [imagePins, apps, resourceDeploys, cells, links, nodes];

/** Undefined if the cell gave no answer, as when its link broke. */
async function askCell(
  parts: ServerParts,
  cellId: string,
  question: Question,
  patienceMs: number,
): Promise<ImageAnswer | undefined> {
  let cancel: (() => void) | undefined;
  try {
    const stream = parts.cells.openStream(cellId, { ...question.request, patienceMs });
    if (!stream) return undefined;
    cancel = parts.clock.after(patienceMs + GRACE_MS, () => stream.destroy(new Error('no answer in time')));
    for await (const line of splitLines(stream.end())) return imageAnswer.parse(JSON.parse(line));
  } catch {
    // The next cell is asked.
  } finally {
    cancel?.();
  }
  return undefined;
}

/** Asks the cells in turn until one finds the image, within `patienceMs` for them all. */
async function ask(parts: ServerParts, question: Question, patienceMs: number): Promise<ImageAnswer | undefined> {
  const endMs = parts.clock.monotonicMs() + patienceMs;
  let first: Exclude<ImageAnswer, ImageFacts> | undefined;
  for (const cellId of question.cellIds) {
    const leftMs = 1000 * Math.round((endMs - parts.clock.monotonicMs()) / 1000);
    const answer = leftMs > 0 ? await askCell(parts, cellId, question, leftMs) : undefined;
    if (answer && !('fault' in answer)) return answer;
    if (answer)
      first = { fault: first?.fault ?? answer.fault.slice(0, MAX_FAULT_CHARACTERS), last: first?.last ?? answer.last };
  }
  return first;
}

/** The answers, by key, to what a deploy of this manifest would ask. They are for a caller who waits. */
export async function askAhead(
  parts: ServerParts,
  viewer: Viewer,
  manifest: Manifest,
  pull: boolean | undefined,
  patienceMs: number,
): Promise<Map<string, ImageAnswer>> {
  // A resource may be what pushes the image.
  if (manifest.resources || workIn(manifest).every(({ spec }) => spec.image === undefined)) return new Map();
  const questions = valueOf(
    await parts.engine.execute((state, context) => {
      const isPermitted = ({ spec }: Work): boolean => lacksForWork(state, viewer, spec).length === 0;
      const [services, jobs] = [manifest.services.filter(isPermitted), manifest.jobs.filter(isPermitted)];
      const { app, request } = requestFor(state, { ...manifest, services, jobs }, context, { images: { pull } });
      return answering(questionsFor(state, app, request).slice(0, MAX_AT_ONCE), accept());
    }),
  );
  const answers = await Promise.all(questions.map((question) => ask(parts, question, patienceMs)));
  return new Map(questions.flatMap(({ key }, at) => (answers[at] ? [[key, answers[at]]] : [])));
}

/** Makes the look-ups that the state asks for. One that a failover cuts short is made again by the next server. */
export class ImageLookUps {
  readonly #busy = new Set<string>();

  constructor(private readonly parts: ServerParts) {
    const matters = (change: Change): boolean => WATCHED.some((table) => table.owns(change));
    parts.engine.listen({
      serving: () => this.#look(),
      committed: (applied) => {
        if (applied.some(({ changes }) => changes.some(matters))) this.#look();
      },
    });
  }

  #look(): void {
    const { engine } = this.parts;
    if (!engine.isServing) return;
    for (const lookUp of dueLookUps(engine.peek())) {
      const id = JSON.stringify([lookUp.app, lookUp.revision, lookUp.key]);
      const awaitsCell = lookUp.isAnswerable && lookUp.cellIds.length === 0;
      if (awaitsCell || this.#busy.has(id) || this.#busy.size >= MAX_AT_ONCE) continue;
      this.#busy.add(id);
      this.#make(lookUp)
        // The server has stopped serving, and looks again when it serves.
        .catch(() => {})
        .finally(() => {
          this.#busy.delete(id);
          this.#look();
        });
    }
  }

  async #make(lookUp: LookUp): Promise<void> {
    const { engine, clock } = this.parts;
    let answer: ImageAnswer | undefined;
    for (let round = 0; lookUp.isAnswerable && !answer; round++) {
      if (round > 0) await sleep(clock, PAUSE_AFTER_SILENCE_MS);
      answer = await ask(this.parts, lookUp, lookUp.hasFallback ? PATIENCE_WITH_FALLBACK_MS : PATIENCE_MS);
      if (round === SILENT_ROUNDS) answer ??= { fault: `the cell ${lookUp.cellIds[0]} gave no answer` };
      // With the cells that are linked now, or by the next server.
      if (!answer && !lookUp.cellIds.some((id) => links.get(engine.peek(), id))) return;
    }
    await engine.record((state) => endLookUp(state, lookUp, answer));
  }
}
