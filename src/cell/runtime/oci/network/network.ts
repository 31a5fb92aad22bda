import { randomInt } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import type { InstanceNetwork } from '../../../../api/link.js';
import type { Message } from '../../../../model/messages.js';
import { isLoopbackHost } from '../../../../platform/addresses.js';
import { type CancelTimer, every } from '../../../../platform/clock.js';
import { messageOf } from '../../../../platform/errors.js';
import { runScript } from '../../../programs.js';
import { Slots } from '../../../waiting.js';
import { peek } from '../../shim/proc.js';
import { quote } from '../../shim/shim.js';
import type { Tools } from '../tools.js';
import type { OciOptions } from '../options.js';
import { egressStatements, loopbackPortsOf } from './egress.js';
import { type AddressRange, formatIp, parseRange } from './ipv4.js';
import { machineResolver, resolvConf } from './resolver.js';
import { addition, type Attachment, relayTable, removal, type Table, wholeTable } from './ruleset.js';

const DEFAULT_SUBNET = '10.213.0.0/16';
const FORWARDING = '/proc/sys/net/ipv4/ip_forward';
const CHECK_MS = 10_000;
/** Given, or udev would change it after the container has learnt it. */
const GATEWAY_MAC = '02:73:6b:65:70:01';

/** The destinations of the machine's routes, among them the containers of its other cells. */
function routedAddresses(): string[] {
  const rows = [...readFileSync('/proc/net/route', 'utf8').matchAll(/^\S+\t([0-9A-F]{8})\t/gm)];
  return rows.map(([, hex]) => Buffer.from(hex!, 'hex').reverse().join('.'));
}

/** Gives each container a routed link to the machine, and keeps the cell's nftables table. */
export class Network {
  readonly #subnet: AddressRange;
  readonly #table: Table;
  /** By name. */
  readonly #planned = new Map<string, Attachment>();
  /** What the table should hold. */
  readonly #attached = new Map<string, Attachment>();
  readonly #turns = new Slots(1);
  readonly #stopChecks: CancelTimer;

  constructor(
    { containerSubnet, dataFolder, address, clock, logger }: OciOptions,
    private readonly tools: () => Tools,
    inherited: readonly Attachment[],
  ) {
    this.#subnet = parseRange(containerSubnet ?? DEFAULT_SUBNET)!;
    const name = `skep-${dataFolder.folderId.slice(0, 8)}`;
    this.#table = { name, isPublic: !isLoopbackHost(address), localResolver: machineResolver().local };
    for (const attachment of inherited) {
      for (const table of [this.#planned, this.#attached]) table.set(attachment.name, attachment);
    }
    const warn = (error: unknown): void => logger.warn({}, `cannot restore the containers' rules: ${messageOf(error)}`);
    if (inherited.length > 0) this.#turns.use(() => this.#rebuild()).catch(warn);
    // Reloading a firewall often flushes every table, which would open all egress and close all ports.
    const check = async (): Promise<void> => {
      if (this.#attached.size > 0) await this.#nft(`list chain inet ${name} egress\n`).catch(() => this.#rebuild());
    };
    this.#stopChecks = every(clock, CHECK_MS, () => void (this.#turns.idle && this.#turns.use(check).catch(warn)));
  }

  /** Chooses an address, and touches nothing yet. */
  plan(name: string, ports: InstanceNetwork['ports'], rules: readonly Message<'SecurityGroupRule'>[]): Attachment {
    const isOwn = (port: number): boolean => ports.some(({ containerPort }) => containerPort === port);
    const attachment = {
      name,
      address: this.#freeAddress(),
      gateway: formatIp(this.#subnet.first + 1),
      ports,
      egress: egressStatements(rules, name),
      relayedPorts: loopbackPortsOf(rules).filter((port) => !isOwn(port)),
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
  wiringScript(attachment: Attachment): string {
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
    return `${outside} | ${ip} -batch -
      echo 1 >/proc/sys/net/ipv4/conf/${name}/route_localnet
      ${inside} | ${nsenter} -t $pid -n ${ip} -batch -
      ${relayedPorts.length > 0 ? `${nsenter} -t $pid -n ${nft} ${quote(relayTable(attachment))}` : ''}`;
  }

  attach(attachment: Attachment): Promise<void> {
    return this.#turns.use(async () => {
      if (peek(FORWARDING) !== '1\n') writeFileSync(FORWARDING, '1');
      this.#attached.set(attachment.name, attachment);
      try {
        if (this.#attached.size === 1) await this.#rebuild();
        else await this.#nft(addition(this.#table, attachment)).catch(() => this.#rebuild());
      } catch (error) {
        this.#attached.delete(attachment.name);
        throw error;
      }
    });
  }

  /** The link goes first, so that it is never there without its rules. */
  async detach(attachment: Attachment): Promise<void> {
    const { name } = attachment;
    const isLinked = (): boolean => existsSync(`/proc/sys/net/ipv4/conf/${name}`);
    if (isLinked()) {
      await runScript('exec "$@"', [this.tools().ip, 'link', 'delete', name]).catch((error: unknown) => {
        // It also goes by itself, with its container.
        if (isLinked() && !/cannot find device|no such device/i.test(messageOf(error))) throw error;
      });
    }
    await this.#turns.use(async () => {
      if (!this.#attached.delete(name)) return;
      if (this.#attached.size === 0) await this.#rebuild();
      else await this.#nft(removal(this.#table, attachment)).catch(() => this.#rebuild());
    });
    this.#planned.delete(name);
  }

  close(): void {
    this.#stopChecks();
  }

  #rebuild(): Promise<void> {
    return this.#nft(wholeTable(this.#table, [...this.#attached.values()]));
  }

  /** Through `cat`, since nft cannot read the socket that Node gives a child for its input. */
  async #nft(commands: string): Promise<void> {
    await runScript('cat | "$1" -f -', [this.tools().nft], { input: commands });
  }

  /** At random, so that what the kernel remembers of a dead container's connections seldom meets a new one. */
  #freeAddress(): string {
    const taken = new Set([...routedAddresses(), ...[...this.#planned.values()].map(({ address }) => address)]);
    const first = this.#subnet.first + 2;
    const count = this.#subnet.last - first;
    for (let tried = 0, offset = randomInt(count); tried < count; tried++) {
      const address = formatIp(first + ((offset + tried) % count));
      if (!taken.has(address)) return address;
    }
    throw new Error('every address of the --container-subnet is in use');
  }
}
