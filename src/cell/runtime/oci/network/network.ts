import { randomInt } from 'node:crypto';
import { type AddressRange, formatBlock, formatIp, parseRange } from '../../../../api/ipv4.js';
import type { InstanceNetwork } from '../../../../api/link.js';
import { DEFAULT_CONTAINER_SUBNET } from '../../../../api/network/layout.js';
import { NAME_PATTERN } from '../../../../manifest/names.js';
import type { Message } from '../../../../model/messages.js';
import { isLoopbackHost } from '../../../../platform/addresses.js';
import { messageOf } from '../../../../platform/errors.js';
import { kernelRoutes } from '../../../../platform/routes.js';
import { quote } from '../../../../platform/shell-quote.js';
import { LINK_LOCAL } from '../../../network/rules.js';
import { hasLink } from '../../../network/wireguard.js';
import { runScript } from '../../../programs.js';
import type { SandboxSpec } from '../../runtime.js';
import type { OciOptions } from '../options.js';
import type { Tools } from '../tools.js';
import { allowsEverything } from '../../open-egress.js';
import { egressStatements, loopbackPortsOf, rulesWithin } from './egress.js';
import { machineResolver, resolvConf } from './resolv-conf.js';
import { type Attachment, fenceTable, relayTable } from './ruleset.js';
import { KeptTable } from './table.js';

/** Fixed, since udev would change a random address after the container has cached it. */
const GATEWAY_MAC = '02:73:6b:65:70:01';

type Rule = Message<'SecurityGroupRule'>;

/** What the private network needs to know of a container. Raw work can name any owner, and the name goes into rules. */
export function membershipOf(
  { policy, egressRules }: SandboxSpec['definition'],
  name: string,
): Pick<Attachment, 'app' | 'linkLocal'> {
  const app = policy?.owner?.app ?? '';
  return {
    app: NAME_PATTERN.test(app) ? app : '',
    linkLocal: egressStatements(rulesWithin(egressRules, LINK_LOCAL), name),
  };
}

/** Gives each container a routed link to the machine. */
export class Network {
  readonly table: KeptTable;
  readonly #subnet: AddressRange;
  /** By name. */
  readonly #planned: Map<string, Attachment>;

  constructor(
    private readonly options: OciOptions,
    private readonly tools: () => Tools,
    inherited: readonly Attachment[],
  ) {
    const { containerSubnet, dataFolder, address } = options;
    const subnet = (this.#subnet = parseRange(containerSubnet ?? DEFAULT_CONTAINER_SUBNET)!);
    const name = `skep-${dataFolder.folderId.slice(0, 8)}`;
    const table = { name, isPublic: !isLoopbackHost(address), localResolver: machineResolver().local };
    this.table = new KeptTable(table, { ...options, subnet, tools }, inherited);
    this.#planned = new Map(inherited.map((attachment) => [attachment.name, attachment]));
  }

  /** Chooses an address, and touches nothing yet. */
  plan(name: string, ports: InstanceNetwork['ports'], definition: SandboxSpec['definition']): Attachment {
    const isOwn = (port: number): boolean => ports.some(({ containerPort }) => containerPort === port);
    const membership = membershipOf(definition, name);
    // One that finds the block full is still reached, through its mapped ports.
    const block = membership.app ? this.options.view?.block : undefined;
    const address = (block && this.#freeAddress(block)) ?? this.#freeAddress(this.#subnet);
    if (!address) throw new Error('every address of the --container-subnet is in use');
    const attachment = {
      name,
      address,
      gateway: formatIp(this.#subnet.first + 1),
      ports,
      egress: egressStatements(definition.egressRules, name),
      relayedPorts: loopbackPortsOf(definition.egressRules).filter((port) => !isOwn(port)),
      ...membership,
    };
    this.#planned.set(name, attachment);
    return attachment;
  }

  /** By their names in /etc. */
  filesFor({ address, gateway }: Attachment, name: string): Record<string, string> {
    return {
      hosts: `127.0.0.1 localhost\n::1 localhost\n${address} ${name}\n`,
      hostname: `${name}\n`,
      'resolv.conf': resolvConf(machineResolver(), gateway),
    };
  }

  /** Shell that links the network namespace of the process `$pid` to the machine's. */
  wiringScript(attachment: Attachment, rules: readonly Rule[]): string {
    const { name, address, gateway, relayedPorts } = attachment;
    const [ip, nft, nsenter] = [this.tools().ip, this.tools().nft, this.tools().nsenter].map(quote);
    const lines = (...commands: string[]): string => `printf '%s\\n' ${commands.map((line) => `"${line}"`).join(' ')}`;
    const outside = lines(
      `link add ${name} address ${GATEWAY_MAC} type veth peer name eth0 netns $pid`,
      `address add ${gateway}/32 dev ${name}`,
      `link set ${name} up`,
      `route add ${address}/32 dev ${name} src ${gateway}`,
    );
    const inside = lines(
      `address add ${address}/32 dev eth0`,
      'link set eth0 up',
      `route add default via ${gateway} dev eth0 onlink`,
    );
    const services = attachment.app ? this.options.view?.layout?.services : undefined;
    const tables = [
      ...(relayedPorts.length > 0 ? [relayTable(attachment)] : []),
      ...(allowsEverything(rules) ? [] : [fenceTable(attachment, services && formatBlock(services))]),
    ];
    return `${outside} | ${ip} -batch -
      echo 1 >/proc/sys/net/ipv4/conf/${name}/route_localnet
      ${inside} | ${nsenter} -t $pid -n ${ip} -batch -
      ${tables.length > 0 ? `printf '%s\\n' ${tables.map(quote).join(' ')} | ${nsenter} -t $pid -n ${nft} -f -` : ''}`;
  }

  /** The link goes first, so that it is never there without its rules. */
  async detach(attachment: Attachment): Promise<void> {
    const { name } = attachment;
    if (hasLink(name)) {
      await runScript('exec "$@"', [this.tools().ip, 'link', 'delete', name]).catch((error: unknown) => {
        // It also goes by itself, with its container.
        if (hasLink(name) && !/cannot find device|no such device/i.test(messageOf(error))) throw error;
      });
    }
    await this.table.remove(attachment);
    this.#planned.delete(name);
  }

  /** At random, so that what the kernel remembers of a dead container's connections seldom meets a new one. */
  #freeAddress(range: AddressRange): string | undefined {
    // The routes include the containers of the machine's other cells.
    const routed = kernelRoutes().map(({ destination }) => destination);
    const taken = new Set([...routed, ...[...this.#planned.values()].map(({ address }) => address)]);
    const first = range.first + 2;
    const count = range.last - first;
    for (let tried = 0, offset = randomInt(count); tried < count; tried++) {
      const address = formatIp(first + ((offset + tried) % count));
      if (!taken.has(address)) return address;
    }
    return undefined;
  }
}
