// The keys that say what a process runs in and may reach.
import * as z from 'zod';
import { isCidr, parseIp } from '../model/go/ip.js';
import { listOf, mappingOf, matching, oneOf, scalar, section, text, textsOf, wholeNumber } from './fields.js';
import type { Egress } from './manifest.js';

const REGISTRY = /^(localhost(?::\d+)?|[a-z0-9-]+(?:\.[a-z0-9-]+)+(?::\d+)?|[a-z0-9-]+:\d+|\[[0-9a-f:]+\](?::\d+)?)\//i;
const REPOSITORY =
  /^([a-z0-9][a-z0-9._-]*(?:\/[a-z0-9][a-z0-9._-]*)*)(?::(\w[\w.-]{0,127}))?(?:@(sha256:[0-9a-f]{64}))?$/;

/** The root file system that an image's name stands for. An empty registry is the default one. */
export function rootFsOf(image: string): string | undefined {
  const [prefix = '', registry = ''] = REGISTRY.exec(image) ?? [];
  const [, repository, tag = 'latest', digest] = REPOSITORY.exec(image.slice(prefix.length)) ?? [];
  return repository === undefined ? undefined : `docker://${registry}/${repository}#${digest ?? tag}`;
}

/** A mirror of Docker Hub keeps the images that have a plain name under library/, as Docker Hub does. */
export function mirrored(rootFs: string, mirror: string | undefined): string {
  const [, repository, version] = /^docker:\/\/\/([^#]+)(.*)$/i.exec(rootFs) ?? [];
  if (!mirror || repository === undefined) return rootFs;
  return `docker://${mirror}/${repository.includes('/') ? '' : 'library/'}${repository}${version}`;
}

export const image = scalar('an image such as postgres:17 or registry.example.com/shop/web:2', (name) =>
  name.length <= 512 && rootFsOf(name) ? name : undefined,
);

/** One string of several words would reach the entrypoint as one argument. */
export const args = z
  .unknown()
  .refine((value) => typeof value !== 'string' || !/\s/.test(value.trim()), 'must be a list, such as [--port, 8080]')
  .pipe(listOf(text))
  .meta({ type: ['array', 'string', 'number'] });

export const cpuMillis = scalar('a number of CPUs from 0.01 to 4096, such as 0.5 or 2', (written) => {
  const millis = /^(\d+\.?\d*|\.\d+)$/.test(written) ? Math.round(1000 * Number(written)) : 0;
  return millis >= 10 && millis <= 4_096_000 ? millis : undefined;
}).meta({ type: ['number', 'string'] });

const required = text.refine((value) => value !== '', 'is empty');
export const imageCredentials = section({
  username: required.describe('The user name at the registry.'),
  password: required.describe('The password or access token. Use a reference to a secret.'),
});

const portRange = scalar('a port, or a range such as 8000-8080', (written): [number, number] | undefined => {
  const [, first, last = first] = /^(\d+)(?:\s*-\s*(\d+))?$/.exec(written) ?? [];
  const [from, to] = [Number(first), Number(last)];
  return from >= 1 && from <= to && to <= 65_535 ? [from, to] : undefined;
}).meta({ type: ['integer', 'string'] });

const egressRule = section({
  to: scalar('an address, or a network such as 10.0.0.0/8', (to) =>
    isCidr(to) || parseIp(to) ? to : undefined,
  ).describe('The allowed IP address, or a network such as `10.0.0.0/8`.'),
  ports: listOf(portRange).optional().describe('The allowed ports, or ranges such as `8000-8080`. Default: all ports.'),
  protocol: oneOf(['tcp', 'udp', 'icmp', 'all'])
    .optional()
    .describe('The allowed protocol. Default: `tcp` with `ports`, and `all` without.'),
})
  .refine(({ ports, protocol = 'tcp' }) => !ports || ['tcp', 'udp'].includes(protocol), 'only tcp and udp have ports')
  .transform(({ to, ports, protocol }): Egress => ({ to, ports, protocol: protocol ?? (ports ? 'tcp' : 'all') }));

export const egress = listOf(egressRule);

export const volumes = mappingOf('a mapping such as { data: /var/lib/data }', matching('a path', /./));

const word = matching('a name without spaces', /^\S{1,317}$/).meta({ type: ['string', 'number'] });

const tag = word.refine((name) => !name.includes(','), 'is one tag with a comma in it; write a list, as in [a, b]');
const taintKey = word.refine((key) => !/[,=:]/.test(key), "must be a taint's key alone, without its value or effect");

export const placement = section({
  labels: textsOf('a mapping such as { disk: ssd }').optional().describe("Labels that the cell's node must have."),
  tags: listOf(tag).optional().describe('The cell must be reserved for exactly these tags, with `skep cell --tag`.'),
  needs: mappingOf('a mapping such as { example.com/gpu: 1 }', wholeNumber(1, 2 ** 31 - 1))
    .optional()
    .describe('The amount of each extended resource that the cell must have free for each instance.'),
  tolerate: listOf(taintKey)
    .optional()
    .describe(
      'The keys of taints that this work tolerates. The work stays off a cell that has any other taint that keeps work off.',
    ),
});
