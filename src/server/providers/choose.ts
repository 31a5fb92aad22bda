// Which package each provider of a manifest is to run from. A pin holds for as long as it fits the manifest.
import type { ProviderChange } from '../../api/resources.js';
import { knownPins, type Pins } from '../../core/apps/resources/provider-pins.js';
import type { ProviderPin } from '../../core/apps/resources/records.js';
import { type Declarations, faultAt, fetchedProviders } from '../../manifest/declarations.js';
import { describeFaults, type Fault } from '../../manifest/faults.js';
import { messageOf } from '../../platform/errors.js';
import { versionTest } from '../../plugin/host/versions.js';
import type { Engine } from '../engine/engine.js';
import { FetchError } from './order.js';
import type { ProviderPackages } from './packages.js';

export interface Choosing {
  readonly app: string;
  readonly engine: Engine;
  readonly packages: ProviderPackages | undefined;
  readonly signal: AbortSignal;
}

export interface Wishes {
  /** Looks for the newest versions, whatever is pinned. */
  readonly pull?: boolean;
  /** By name, those that the plan before this apply showed. */
  readonly versions?: Readonly<Record<string, string>>;
}

interface Choice {
  readonly name: string;
  readonly pin: ProviderPin;
  readonly change?: ProviderChange;
}

type Wanted = ReturnType<typeof fetchedProviders>[number];

function testOf(constraint: string | undefined): (version: string) => boolean {
  try {
    return constraint === undefined ? () => true : versionTest(constraint);
  } catch (error) {
    throw new FetchError(messageOf(error), 'version');
  }
}

async function choose({ app, engine, packages, signal }: Choosing, wanted: Wanted, wishes: Wishes): Promise<Choice> {
  const { name, source, version } = wanted;
  if (!packages) throw new FetchError(`cannot fetch ${source}: this server has no data folder`);
  const shown = new Map(Object.entries(wishes.versions ?? {})).get(name);
  const constraint = shown === undefined ? version : [version, `= ${shown}`].filter(Boolean).join(', ');
  const fits = testOf(constraint);
  const known = await engine.read((state) => knownPins(state, app, wanted));
  const held = known.find((pin) => fits(pin.version));
  const newest = held && !wishes.pull ? undefined : { constraint };
  const { pin, signedBy, warnings } = await packages.get({ source, newest, pin: held }, signal);
  // After a rollback, the resources may have last run from another package than the revision has.
  const before = known.slice(0, 2).find((old) => old.checksum !== pin.checksum || old.version !== pin.version);
  if (!before && known.length > 0) return { name, pin };
  const facts = { version: pin.version, before: before?.version, checksum: pin.checksum };
  return { name, pin, change: { name, source, ...facts, signedBy, warnings: [...warnings] } };
}

/** Fetches what is missing. Only asking for what there is not is told as a fault of the manifest. */
export async function choosePackages(
  choosing: Choosing,
  declarations: Declarations,
  wishes: Wishes,
): Promise<{ pins: Pins; changes: ProviderChange[] } | { failure: string }> {
  const [choices, faults, failures]: [Choice[], Fault[], string[]] = [[], [], []];
  const wanted = fetchedProviders(declarations);
  const results = await Promise.allSettled(wanted.map((one) => choose(choosing, one, wishes)));
  for (const [at, result] of results.entries()) {
    if (result.status === 'fulfilled') choices.push(result.value);
    else if (!(result.reason instanceof FetchError)) throw result.reason;
    else if (!result.reason.key) failures.push(result.reason.message);
    else faults.push(faultAt(declarations, ['providers', wanted[at]!.name, result.reason.key], result.reason.message));
  }
  if (faults.length > 0) failures.push(describeFaults(declarations.file ?? 'skep.yaml', faults));
  if (failures.length > 0) return { failure: failures.join('\n') };
  return {
    pins: new Map(choices.map(({ name, pin }) => [name, pin])),
    changes: choices.flatMap(({ change }) => change ?? []),
  };
}
