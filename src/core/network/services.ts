// Each service's address, which it keeps for life.
import * as z from 'zod';
import type { Layout } from '../../api/network/layout.js';
import { same } from '../../manifest/manifest.js';
import {
  activeContents,
  type App,
  apps,
  contentOf,
  currentRevision,
  type Revision,
  revisionIn,
} from '../apps/records.js';
import { type Change, type Context, randomBelow } from '../decision.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';

const storedService = z.object({
  app: z.string(),
  name: z.string(),
  position: z.int(),
  allow: z.array(z.string()).readonly(),
  privatePorts: z.array(z.int()).readonly(),
  aliases: z.array(z.string()).readonly().optional(),
});
type StoredService = Readonly<z.infer<typeof storedService>>;

/** By APP/SERVICE. */
export const namedServices = new Table<StoredService>('network-service', storedService);
const servicesOfApp = namedServices.index(({ app }) => app);
const servicesAt = namedServices.index(({ position }) => String(position));

/** Like routes, a change of `allow` is in force once its revision is live. A new service has the new revision's. */
function allowedBy(state: State, app: App, name: string): readonly string[] | undefined {
  const contents = [revisionIn(app, 'live'), currentRevision(app)].map((one) => contentOf(state, app, one));
  const service = contents.flatMap(({ services }) => services).find((one) => one.name === name);
  return service && (service.allow ?? []);
}

/** A deploy's instances may call a new alias, while the old ones still call one that it drops. */
function aliasesOf(contents: readonly Revision[], name: string): string[] | undefined {
  const versions = contents.flatMap(({ services }) => services.filter((service) => service.name === name));
  const aliases = [...new Set(versions.flatMap((service) => service.aliases ?? []))].sort();
  return aliases.length > 0 ? aliases : undefined;
}

/** From a random start, so that a client with the address of a removed service seldom meets another there. */
function freePosition(
  { services }: Layout,
  isTaken: (position: number) => boolean,
  context: Context,
): number | undefined {
  const size = services.last - services.first + 1;
  const start = randomBelow(size, context);
  for (let offset = 0; offset < size; offset++) {
    const position = (start + offset) % size;
    // Some programs take an address that ends in 0 or 255 for a network's.
    if (position % 256 > 0 && position % 256 < 255 && !isTaken(position)) return position;
  }
  return undefined;
}

/** Makes an app's named services those that it has, or is about to have. */
export function nameServices(state: State, appName: string, layout: Layout, context: Context): Change[] {
  const app = apps.get(state, appName);
  const known = servicesOfApp(state, appName);
  const contents = app ? activeContents(state, app) : [];
  const declared = contents.flatMap(({ services }) => services.map(({ name }) => name));
  const names = new Set([...declared, ...(app?.lrps.map(({ service }) => service) ?? [])]);
  const changes = [...known].flatMap(([key, { name }]) =>
    names.has(name) ? [] : namedServices.put(state, key, undefined),
  );
  const given = new Set<number>();
  const isTaken = (position: number): boolean => given.has(position) || servicesAt(state, String(position)).size > 0;
  for (const name of names) {
    const key = `${appName}/${name}`;
    const before = known.get(key);
    const isInRange = before && layout.services.first + before.position <= layout.services.last;
    const position = isInRange ? before.position : freePosition(layout, isTaken, context);
    if (position !== undefined) given.add(position);
    const allow = allowedBy(state, app!, name) ?? before?.allow ?? [];
    const privatePorts = app!.ports.filter(({ service }) => service === name).map(({ port }) => port);
    const aliases = aliasesOf(contents, name);
    const after = position === undefined ? undefined : { app: appName, name, position, allow, privatePorts, aliases };
    if (!same(before, after)) changes.push(namedServices.put(state, key, after));
  }
  return changes;
}
