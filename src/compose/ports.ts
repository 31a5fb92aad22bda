// Published ports, which become routes.
import { quote } from '../manifest/faults.js';
import { MAX_PORTS } from '../manifest/limits.js';
import type { Context, Draft } from './draft.js';
import { isEntries, isList, itemsOf, type Node, nodeAt, refuse, requiredAt, textAt, textOf } from './nodes.js';

export interface Port {
  readonly node: Node;
  readonly target: number;
  /** Absent if Docker would choose one. */
  readonly published?: number;
  readonly address: string;
  readonly protocol: string;
}

const SHORT_FORM = /^(?:(?:\[?(.*?)\]?:)?([\d-]*):)?([\d-]+)(?:\/(\w+))?$/;
const [HTTP, HTTPS] = [80, 443];
const WITH_A_HOST = 'x-skep: { routes: [https://example.com] }';

function rangeIn(text: string, node: Node): number[] {
  const [, from, to = from] = /^(\d+)(?:-(\d+))?$/.exec(text) ?? [];
  const [first, last] = [Number(from), Number(to)];
  if (!(first <= last && last <= 65_535)) refuse(node, `${quote(text)} is not a port, or a range of ports`);
  return Array.from({ length: last - first + 1 }, (_, at) => first + at);
}

function fieldsOf(node: Node): (string | undefined)[] {
  if (isEntries(node.value))
    return [textAt(node, 'host_ip'), textAt(node, 'published'), requiredAt(node, 'target'), textAt(node, 'protocol')];
  return (
    SHORT_FORM.exec(textOf(node))?.slice(1) ?? refuse(node, 'must have the form [[ADDRESS:]PUBLISHED:]PORT[/PROTOCOL]')
  );
}

function portsIn(node: Node): Port[] {
  const [address = '', published, target, protocol = 'tcp'] = fieldsOf(node);
  if (!/^([\d.]{7,}|[\da-f.]*:[\da-f:.]*|)$/i.test(address)) refuse(node, `${quote(address)} is not an IP address`);
  const [targets, outer] = [rangeIn(target!, node), published ? rangeIn(published, node) : []];
  if (targets.length > MAX_PORTS) refuse(node, `a service may publish at most ${MAX_PORTS} ports`);
  if (targets.length > 1 && published && outer.length !== targets.length)
    refuse(node, 'its two ranges differ in length');
  return targets.map((port, at) => ({
    node,
    target: port,
    published: outer[at] || undefined,
    address,
    protocol: protocol.toLowerCase(),
  }));
}

export function portsOf(draft: Draft, { findings }: Context): Port[] {
  return itemsOf(draft.at('ports')).flatMap((node) => findings.attempt(() => portsIn(node)) ?? []);
}

export function exposedBy(draft: Draft): number[] {
  return itemsOf(draft.at('expose')).flatMap((node) => Number(/^\d+(?=(\/tcp)?$)/.exec(textOf(node))?.[0]) || []);
}

function ownRoutes(draft: Draft): readonly Node[] {
  const routes = draft.at('x-skep', 'routes');
  return !routes ? [] : isList(routes.value) ? routes.value : [routes];
}

const isPublic = ({ address, published }: Port): boolean =>
  published !== undefined && ['', '0.0.0.0', '::'].includes(address);

/** The port to which a route of `x-skep` leads unless it names one. */
function webPortOf(draft: Draft, ports: readonly Port[]): number | undefined {
  const plain = ports.filter(({ protocol, target }) => protocol === 'tcp' && target !== HTTPS);
  return (
    (plain.find(({ published }) => published === HTTP || published === HTTPS) ?? plain[0])?.target ??
    exposedBy(draft)[0]
  );
}

function routeFor(port: Port, draft: Draft, { findings }: Context): { host: string } | { tcp: number } | undefined {
  const { node, published, target, address, protocol } = port;
  const say = (choice: string): undefined => void findings.choices.push(`${draft.name}: ${choice}`);
  if (!isPublic(port)) {
    const why = published === undefined ? 'names no port to publish it at' : `binds it to ${address}`;
    return say(
      `port ${target} is not made public, since the file ${why}. Other services reach it at ${draft.name}:${target}`,
    );
  }
  // HTTP/3, without which clients use TCP.
  if (protocol === 'udp' && published === HTTPS) return void findings.skipped.add('the port 443/udp');
  if (protocol !== 'tcp')
    refuse(
      node,
      `routers carry no ${protocol.toUpperCase()}. Remove the line: the app's own services reach every port without it`,
    );
  if (published !== HTTP && published !== HTTPS) return { tcp: published! };
  const hasHost = ownRoutes(draft).some((route) => !isEntries(route.value) || nodeAt(route, 'host'));
  if (hasHost) return say(`port ${published} is the router's, which serves the host names under x-skep`);
  if (published === HTTPS) {
    refuse(
      node,
      `port 443 is the router's, which ends TLS and gets the certificates. Have the service speak plain HTTP, and give it ${WITH_A_HOST}`,
    );
  }
  say(`port 80 becomes an HTTP route for every host name. For one name, with HTTPS, add ${WITH_A_HOST}`);
  return { host: '*' };
}

/** `taken` has the service that holds each published port. */
export function translatePorts(
  draft: Draft,
  ports: readonly Port[],
  context: Context,
  taken: Map<number, Draft>,
): void {
  if (draft.isJob) return void (ports.length > 0 && context.findings.skipped.add('the ports of jobs'));
  const [own, main] = [ownRoutes(draft), textAt(draft.service, 'x-skep', 'port')];
  const lacksPort =
    own.some((route) => !isEntries(route.value) || !nodeAt(route, 'port')) || draft.at('x-skep', 'health', 'http');
  if (lacksPort && !main && !draft.at('x-skep', 'ports')) {
    const from = draft.at('x-skep')!;
    draft.add(
      'ports',
      webPortOf(draft, ports) ??
        refuse(from, 'needs to know where the service listens. Add "expose: [PORT]" to the service'),
      from,
    );
  }
  for (const route of own) {
    const named = isEntries(route.value) && Number(textAt(route, 'port'));
    if (named) draft.add('ports', named, route);
  }
  const routed = new Map<number, number>();
  for (const port of ports) {
    const { node, published = 0, target } = port;
    // The same port for IPv4 and IPv6, or in two files.
    if (port.protocol === 'tcp' && routed.get(published) === target) continue;
    context.findings.attempt(() => {
      const route = routeFor(port, draft, context);
      if (!route) return;
      const holder = taken.get(published);
      if (holder) refuse(node, `${holder.written} publishes port ${published} already. Choose another`);
      taken.set(published, draft);
      routed.set(published, target);
      draft.add('ports', target, node);
      draft.add('routes', { ...route, port: target }, node);
    });
  }
}
