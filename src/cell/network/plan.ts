// What a cell knows of the private network. It is kept in a file, so a cell that starts without a server keeps its rules.
import * as z from 'zod';
import {
  type Machine,
  type NamedService,
  networkEntry,
  type NetworkEntry,
  type NetworkSettings,
  type ServiceInstance,
} from '../../api/network/link.js';
import { replaceFile } from '../../platform/files.js';
import { readVersionedFile } from '../../platform/versioned-file.js';

const VERSION = 1;
const planFile = z.object({ entries: z.array(networkEntry), rangeInUse: z.string().optional() });

export class Plan {
  settings: NetworkSettings | undefined;
  /** The last range that overlapped no network of the machine's. */
  rangeInUse: string | undefined;
  readonly machines = new Map<string, Machine>();
  readonly services = new Map<string, NamedService>();
  readonly instances = new Map<string, ServiceInstance>();
  readonly privatePorts = new Map<number, true>();

  apply(entries: readonly NetworkEntry[], whole: boolean): void {
    if (whole) for (const map of [this.machines, this.services, this.instances, this.privatePorts]) map.clear();
    for (const entry of entries) {
      if (entry.of === 'settings') this.settings = entry.value;
      else if (entry.of === 'machine') put(this.machines, entry);
      else if (entry.of === 'instance') put(this.instances, entry);
      else if (entry.of === 'private-port') put(this.privatePorts, entry);
      else {
        put(this.services, entry);
        for (const [id, { service }] of entry.value ? [] : this.instances)
          if (service === entry.key) this.instances.delete(id);
      }
    }
  }

  /** With their keys. */
  callableBy(app: string): [string, NamedService][] {
    return [...this.services].filter(([, service]) => service.app === app || service.allow.includes(app));
  }

  load(path: string): void {
    const content = readVersionedFile(path, VERSION);
    if (!content) return;
    const { entries, rangeInUse } = planFile.parse(content);
    this.apply(entries, true);
    this.rangeInUse = rangeInUse;
  }

  save(path: string): void {
    const listed = (of: string, map: Map<unknown, unknown>): object[] =>
      [...map].map(([key, value]) => ({ of, key, value }));
    const entries = [
      { of: 'settings', value: this.settings },
      ...listed('machine', this.machines),
      ...listed('service', this.services),
      ...listed('instance', this.instances),
      ...listed('private-port', this.privatePorts),
    ];
    replaceFile(path, JSON.stringify({ version: VERSION, entries, rangeInUse: this.rangeInUse }));
  }
}

function put<Key, Value>(map: Map<Key, Value>, { key, value }: { key: Key; value?: Value }): void {
  if (value === undefined) map.delete(key);
  else map.set(key, value);
}
