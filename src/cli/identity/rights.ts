// A deployer's rights, from flags and in words.
import { rights, type Rights } from '../../api/rights.js';
import { UsageError } from '../usage-error.js';

export interface RightsFlags {
  app?: string[];
  host?: string[];
  port?: string[];
  tag?: string[];
  allow?: string[];
}

const FLAGS = { apps: 'app', hosts: 'host', ports: 'port', tags: 'tag', allow: 'allow' } as const;

function rangeOf(text: string): [number, number] {
  const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(text) ?? [];
  if (first === undefined) throw new UsageError(`--port takes a port, or a range such as 9000-9099, not "${text}"`);
  return [Number(first), Number(last)];
}

export function rightsFrom(role: string, flags: RightsFlags): Rights | undefined {
  const { app: apps, host, port, tag: tags, allow } = flags;
  if (role !== 'deployer') {
    const stray = Object.values(FLAGS).find((flag) => flags[flag]);
    if (stray) throw new UsageError(`--${stray} goes only with --role deployer: it would not limit this ${role}`);
    return undefined;
  }
  if (!apps) throw new UsageError("a deployer needs --app NAME, or a pattern such as --app 'shop-*'");
  const hosts = host?.map((name) => name.toLowerCase());
  const { data, error } = rights.safeParse({ apps, hosts, ports: port?.map(rangeOf), tags, allow });
  if (data) return data;
  const { path, message } = error.issues[0]!;
  const [flag, at] = [FLAGS[path[0] as keyof Rights], path[1] as number];
  throw new UsageError(`--${flag} ${flags[flag]![at] ?? ''}: ${message}`);
}

/** As the flags that would grant them again. */
export function describeRights({ ports, ...others }: Rights): string {
  const lists = { ...others, ports: ports?.map(([first, last]) => (first === last ? first : `${first}-${last}`)) };
  const words = Object.entries(FLAGS).map(([key, flag]) =>
    lists[key as keyof Rights]?.map((one) => `--${flag} ${one}`),
  );
  return words.flatMap((some) => some ?? []).join(' ');
}
