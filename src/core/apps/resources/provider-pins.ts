// Which package each provider with a `source` runs from. A revision without a record has only providers placed by hand.
import * as z from 'zod';
import { type Declarations, fetchedProviders } from '../../../manifest/declarations.js';
import { accept, type Decision, refuse } from '../../decision.js';
import type { State } from '../../state/state.js';
import { Table } from '../../state/table.js';
import { type App, apps, revisionKey } from '../records.js';
import { type ProviderPin, providerPin, resourceDeploys, resources, resourcesOf } from './records.js';

const revisionProviders = z.object({
  /** By the provider's name in the manifest. One is replaced only while its revision waits for its resources. */
  pins: z.array(z.tuple([z.string(), providerPin])).readonly(),
});

/** Under the revision's key. */
export const providerPins = new Table<z.infer<typeof revisionProviders>>('app-providers', revisionProviders);

export type Pins = ReadonlyMap<string, ProviderPin>;

export function providerPinsOf(state: State, app: string, revision: number): Pins {
  return new Map(providerPins.get(state, revisionKey(app, revision))?.pins);
}

type Wanted = ReturnType<typeof fetchedProviders>[number];

function pinsOfResources(state: State, app: string, { name, source }: Wanted): ProviderPin[] {
  return resourcesOf(state, app)
    .filter(({ provider }) => provider.name === name && provider.package?.source === source)
    .sort((one, other) => (one.since < other.since ? 1 : -1))
    .map(({ provider }) => provider.package!);
}

/** What a provider has run from, the first choice first: the last revision's package, then that of its resources. */
export function knownPins(state: State, app: string, wanted: Wanted): ProviderPin[] {
  const last = providerPinsOf(state, app, apps.get(state, app)?.revisions.at(-1)?.number ?? 0).get(wanted.name);
  return [...(last?.source === wanted.source ? [last] : []), ...pinsOfResources(state, app, wanted)];
}

export interface Inheritance {
  /** The revision that is being deployed again. An apply has none, and goes on from the last, as its plan did. */
  readonly from?: number;
  /** A plan has found that the resources are as this manifest wants them, their providers' packages included. */
  readonly isSettled: boolean;
}

/** The pins that the app's next revision begins with. */
export function beginPins(
  state: State,
  app: App,
  declarations: Declarations | undefined,
  { from, isSettled }: Inheritance,
): Decision {
  if (!declarations) return accept();
  const last = app.revisions.at(-1)?.number ?? 0;
  const declared = new Set(declarations.resources.map(({ name }) => name));
  const inherited = isSettled
    ? new Map(
        resourcesOf(state, app.name)
          .filter(({ name }) => declared.has(name))
          .map(({ provider }) => [provider.name, provider.package]),
      )
    : providerPinsOf(state, app.name, from ?? last);
  const pins = fetchedProviders(declarations).flatMap(({ name, source }): [string, ProviderPin][] => {
    const pin = inherited.get(name);
    return pin?.source === source ? [[name, pin]] : [];
  });
  return accept(pins.length > 0 ? [providerPins.put(state, revisionKey(app.name, last + 1), { pins })] : []);
}

/** Committed before any of the programs runs, so that a server that takes the deploy over runs the same ones. */
export function recordPins(state: State, app: string, deployId: string, pins: Pins): Decision {
  const [deploy, revision] = [resourceDeploys.get(state, app), apps.get(state, app)?.revisions.at(-1)];
  if (deploy?.id !== deployId || !revision) return refuse('ResourceConflict', 'the deploy has ended');
  return accept([providerPins.put(state, revisionKey(app, revision.number), { pins: [...pins] })]);
}

/** Every package that a kept revision or a resource may still need. */
export function pinnedPackages(state: State): ProviderPin[] {
  return [
    ...[...providerPins.all(state).values()].flatMap(({ pins }) => pins.map(([, pin]) => pin)),
    ...[...resources.all(state).values()].flatMap(({ provider }) => provider.package ?? []),
  ];
}
