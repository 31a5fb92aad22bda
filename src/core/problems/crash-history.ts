import { REBOOT_REASON } from '../../api/link.js';
import type { Problem } from '../../api/problems.js';
import type { SlotChange } from '../decision.js';
import type { InstanceRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { MINUTE_NS, SECOND_NS } from '../time.js';
import { entries } from '../timeline/entries.js';

/** A count starts again after five minutes without a crash, so this many are a loop. */
const LOOP_CRASHES = 2;
/** A loop is over once the instance has stayed up twice as long as it last did, within these bounds. */
const SHORTEST_PROOF_NS = 30n * SECOND_NS;
const LONGEST_PROOF_NS = 5n * MINUTE_NS;

export interface Crashes {
  readonly firstNs: bigint;
  /** The indices that have crashed and do not run yet, and those that have crashed again and again. */
  readonly down: Set<number>;
  readonly looping: Set<number>;
  /** When those that loop will have run for long enough. */
  provenAtNs: bigint;
  proofNs: bigint;
  last: Pick<Problem, 'cause' | 'exitCode' | 'lastLines'>;
}

const causeOf = (copy: InstanceRecord): string => copy.message.crashReason || 'it exited';

/** The LRPs whose instances are crashing, kept up to date one change at a time. */
export class CrashHistory {
  readonly #all = new Map<string, Crashes>();

  constructor(state: State) {
    for (const { slots } of state.processes.values()) {
      for (const { ordinary } of slots.values()) {
        if (!ordinary?.crashCount) continue;
        this.#crashed(ordinary, 0n);
        this.#follow(ordinary.processGuid, ordinary.index, ordinary);
      }
    }
    // Only the timeline keeps what an instance wrote before it crashed.
    const crashes = [...entries.all(state).values()].filter(({ type }) => type === 'instance-crashed');
    for (const { processGuid = '', cause = '', exitCode, lastLines } of crashes.sort((a, b) => a.id - b.id)) {
      const known = this.#all.get(processGuid);
      if (known) known.last = { cause, exitCode, lastLines };
    }
  }

  get processGuids(): Iterable<string> {
    return this.#all.keys();
  }

  has(processGuid: string): boolean {
    return this.#all.has(processGuid);
  }

  notice({ processGuid, index, before, after: { ordinary }, crash }: SlotChange): void {
    if (!crash || !ordinary) return this.#follow(processGuid, index, ordinary);
    const upNs = before.ordinary?.state === 'RUNNING' ? ordinary.sinceNs - before.ordinary.sinceNs : 0n;
    const { exitCode, lastLines } = crash.outcome ?? {};
    this.#crashed(ordinary, upNs).last = { cause: causeOf(ordinary), exitCode, lastLines };
  }

  /** Forgets an LRP that has calmed down. */
  current(processGuid: string, nowNs: bigint): Crashes | undefined {
    const known = this.#all.get(processGuid);
    // A start that lies in the future was recorded by a wrong clock.
    const isProving = known?.looping.size && nowNs < known.provenAtNs && known.provenAtNs - nowNs <= LONGEST_PROOF_NS;
    if (known?.down.size || isProving) return known;
    this.#all.delete(processGuid);
    return undefined;
  }

  #crashed(copy: InstanceRecord, upNs: bigint): Crashes {
    const known = this.#all.get(copy.processGuid) ?? {
      ...{ firstNs: copy.sinceNs, down: new Set<number>(), looping: new Set<number>(), provenAtNs: 0n, proofNs: 0n },
      last: { cause: causeOf(copy) },
    };
    this.#all.set(copy.processGuid, known);
    known.down.add(copy.index);
    // A reboot ends an instance too, but says nothing about it.
    if (copy.crashCount >= LOOP_CRASHES && causeOf(copy) !== REBOOT_REASON) known.looping.add(copy.index);
    const proofNs = 2n * upNs < SHORTEST_PROOF_NS ? SHORTEST_PROOF_NS : 2n * upNs;
    known.proofNs = proofNs < LONGEST_PROOF_NS ? proofNs : LONGEST_PROOF_NS;
    return known;
  }

  #follow(processGuid: string, index: number, copy: InstanceRecord | undefined): void {
    const known = this.#all.get(processGuid);
    if (!known) return;
    if (!copy?.crashCount) {
      known.down.delete(index);
      known.looping.delete(index);
    } else if (copy.state === 'RUNNING' && known.down.delete(index) && known.looping.has(index)) {
      if (copy.sinceNs + known.proofNs > known.provenAtNs) known.provenAtNs = copy.sinceNs + known.proofNs;
    }
  }
}
