// The private network as one cell sees it just now.
import { isIPv4 } from 'node:net';
import { type AddressRange, holds, parseIp } from '../../api/ipv4.js';
import { blockAt, type Layout, layoutOf, serviceAddressAt } from '../../api/network/layout.js';
import type { ServiceInstance } from '../../api/network/link.js';
import { isLoopbackHost } from '../../platform/addresses.js';
import type { Plan } from './plan.js';
import type { Peer, Reach } from './probes.js';

/** Where this machine sends a call for one instance. */
export interface Target {
  readonly address: string;
  /** Each declared port, with the port of `address` that leads to it. */
  readonly ports: ServiceInstance['ports'];
  /** `address` is the container's own, so every port leads to it. */
  readonly isDirect: boolean;
  /** False behind a peer that has not answered yet. */
  readonly isProven: boolean;
}

export interface Self {
  readonly id: string;
  readonly address: string;
  readonly hostPorts: readonly (readonly [number, number])[];
  /** The name of its WireGuard interface, if it can have one. */
  link(): string | undefined;
  reachOf(peer: Peer): Reach;
}

export class View {
  constructor(
    readonly plan: Plan,
    readonly self: Self,
  ) {}

  /** Absent until a server has given a range that this machine can use. */
  get layout(): Layout | undefined {
    const { settings, rangeInUse } = this.plan;
    return settings && settings.range === rangeInUse ? layoutOf(settings.range) : undefined;
  }

  /** Its containers' addresses. */
  get block(): AddressRange | undefined {
    const [layout, position] = [this.layout, this.plan.settings?.block];
    return layout && position !== undefined && position < layout.blocks ? blockAt(layout, position) : undefined;
  }

  /** The cells on other machines that it is to be linked with. */
  peers(): Peer[] {
    const { layout, self } = this;
    if (!layout || !this.block || !self.link()) return [];
    return [...this.plan.machines.values()].flatMap(({ address, peer }) =>
      peer && peer.cellId !== self.id && address !== self.address && peer.block < layout.blocks
        ? { ...peer, address, block: blockAt(layout, peer.block) }
        : [],
    );
  }

  /** By the key of their service. */
  targets(): Map<string, Target[]> {
    const peers = new Map(this.peers().map((peer) => [peer.block.first, peer]));
    const targets = new Map<string, Target[]>([...this.plan.services.keys()].map((key) => [key, []]));
    for (const instance of this.plan.instances.values()) {
      const address = parseIp(instance.address ?? '');
      const target = this.#targetOf(instance, peers.get(address - (address % 256)));
      if (target) targets.get(instance.service)?.push(target);
    }
    return targets;
  }

  /** What the hosts file of an app's containers gains. The names of `self`'s service stand for its own address. */
  hostsOf(app: string, self?: { service: string; address: string }): string[] {
    const { layout } = this;
    if (!layout) return [];
    return this.plan.callableBy(app).flatMap(([, service]) => {
      const address = serviceAddressAt(layout, service.position);
      if (!holds(layout.services, address)) return [];
      const full = `${service.name}.${service.app}.internal`;
      if (service.app !== app) return `${address} ${full}`;
      const names = [service.name, ...(service.aliases ?? [])].join(' ');
      return self?.service === service.name
        ? [`${self.address} ${names}`, `${address} ${full}`]
        : `${address} ${names} ${full}`;
    });
  }

  #targetOf({ host, address, ports }: ServiceInstance, peer: Peer | undefined): Target | undefined {
    const isHere = host === this.self.address;
    if (address && (isHere || peer)) {
      // What could be encrypted is never sent in the clear instead.
      const reach = peer ? this.self.reachOf(peer) : 'answers';
      const own = ports.map(([port]): [number, number] => [port, port]);
      return reach === 'silent' ? undefined : { address, ports: own, isDirect: true, isProven: reach === 'answers' };
    }
    const isUsable = isIPv4(host) && (isHere || !isLoopbackHost(host));
    return isUsable ? { address: host, ports, isDirect: false, isProven: true } : undefined;
  }
}
