// A cell's part in the private network. It only configures the kernel, which carries on without it.
import { join } from 'node:path';
import {
  DEFAULT_CONTAINER_SUBNET,
  DEFAULT_NETWORK_PORT,
  gatewayOf,
  linkPrefixOf,
  overlapWith,
} from '../../api/network/layout.js';
import type { CellNetwork, NetworkCondition, NetworkReport, NetworkUpdate } from '../../api/network/link.js';
import { isLoopbackHost } from '../../platform/addresses.js';
import type { CancelTimer, Clock } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import type { Logger } from '../../platform/logger.js';
import { kernelRoutes } from '../../platform/routes.js';
import { Slots } from '../../platform/slots.js';
import type { DataFolder } from '../data-folder.js';
import { findSystemProgram, runScript } from '../programs.js';
import { hostPortRanges } from '../runtime/host-ports.js';
import { Plan } from './plan.js';
import { Probes } from './probes.js';
import { View } from './view.js';
import { keysIn, NetworkFault, WireGuard } from './wireguard.js';

const ROUND_MS = 3000;
/** While a peer has yet to answer for the first time. */
const EAGER_ROUND_MS = 300;
const ROUND_PER_PEER_MS = 10;
const MAX_REPORTED = 100;

export interface PrivateNetworkOptions {
  readonly dataFolder: DataFolder;
  readonly address: string;
  readonly networkPort?: number;
  readonly containerSubnet?: string;
  readonly systemdScope?: string;
  readonly ip: string;
  /** Brings the containers' rules and hosts files up to date with the view. */
  readonly refresh: () => Promise<void>;
  readonly clock: Clock;
  readonly logger: Logger;
}

/** A VPN covers everything with routes wider than any private network. */
function machineNetworks({ containerSubnet = DEFAULT_CONTAINER_SUBNET }: PrivateNetworkOptions): string[] {
  const routes = kernelRoutes().filter(({ link, bits }) => !link.startsWith('skep') && bits >= 8);
  const blocks = routes.sort((a, b) => a.bits - b.bits).map(({ destination, bits }) => `${destination}/${bits}`);
  return [...new Set([containerSubnet, ...blocks])];
}

export class PrivateNetwork {
  readonly view: View;
  readonly description: CellNetwork;
  readonly #plan = new Plan();
  readonly #file: string;
  readonly #wireguard: WireGuard | undefined;
  readonly #probes = new Probes();
  readonly #turns = new Slots(1);
  /** The containers that this machine's UDP flows may be tied to. */
  #called = new Set<string>();
  #link: { send(report: NetworkReport): void; received: number; applied: number; condition?: string } | undefined;
  #fault: NetworkCondition['fault'];
  #isStale = true;
  #isWaiting = false;
  #isClosed = false;
  #cancelRound: CancelTimer | undefined;

  constructor(private readonly options: PrivateNetworkOptions) {
    const { dataFolder, address, logger, networkPort: port = DEFAULT_NETWORK_PORT } = options;
    const folder = dataFolder.privateFolder('network');
    this.#file = join(folder, 'plan.json');
    try {
      this.#plan.load(this.#file);
    } catch (error) {
      logger.warn({ cause: messageOf(error) }, 'ignoring the saved plan of the private network');
    }
    const isAlone = isLoopbackHost(address);
    const wg = isAlone ? undefined : findSystemProgram('wg');
    const keys = wg === undefined ? undefined : keysIn(join(folder, 'wireguard.key'));
    this.#wireguard = keys && new WireGuard({ ...options, keys, port, wg: wg! });
    const hostPorts = hostPortRanges();
    this.description = {
      wireguard: keys && { publicKey: keys.publicKey, port },
      lacks: keys || isAlone ? undefined : ['wireguard-tools'],
      hostPorts,
      networks: machineNetworks(options).slice(0, 200),
    };
    const link = (): string | undefined => {
      const id = keys && this.#plan.settings?.id;
      return id && linkPrefixOf(id) + dataFolder.folderId.slice(0, 5);
    };
    this.view = new View(this.#plan, {
      id: dataFolder.id,
      address,
      hostPorts,
      link,
      reachOf: (peer) => this.#probes.reachOf(peer),
    });
  }

  /** After a reboot this brings the links back, with or without a server. */
  start(): void {
    if (this.#plan.settings) this.#sync();
  }

  linked(send: (report: NetworkReport) => void): void {
    this.#link = { send, received: 0, applied: 0 };
  }

  /** Applies an update at once, so that a container whose order follows it starts with the new plan. */
  receive({ serial, whole, entries }: NetworkUpdate): void {
    this.#plan.apply(entries, whole);
    this.#link!.received = serial;
    if (!this.view.layout) this.#tryRange();
    this.#isStale = true;
    this.#sync();
  }

  /** Links stay for as long as workloads do. */
  async close({ workloadsRun }: { workloadsRun: boolean }): Promise<void> {
    this.#isClosed = true;
    this.#cancelRound?.();
    await this.#turns.use(async () => {
      const link = this.view.self.link();
      if (workloadsRun || !link) return;
      this.#plan.machines.clear();
      await this.#wireguard!.remove(link);
      await this.options.refresh();
    });
  }

  /** A network that appears later is only reported: giving up a range that is in use would break every call. */
  #tryRange(): NetworkFault | undefined {
    const range = this.#plan.settings?.range;
    const network = range && overlapWith(range, machineNetworks(this.options));
    if (network) {
      const remedy = 'Choose a block that no machine uses, with `skep settings set network.range BLOCK`.';
      return new NetworkFault(`network.range, ${range}, overlaps ${network}, a network of its machine`, remedy);
    }
    this.#isStale ||= this.#plan.rangeInUse !== range;
    this.#plan.rangeInUse = range;
    return undefined;
  }

  /** Schedules one round. Updates that arrive during a round are applied by the next. */
  #sync(): void {
    if (this.#isWaiting || this.#isClosed) return;
    this.#isWaiting = true;
    void this.#turns.use(async () => {
      await new Promise(setImmediate);
      this.#isWaiting = false;
      if (!this.#isClosed) await this.#round();
    });
  }

  async #round(): Promise<void> {
    this.#cancelRound?.();
    const faults: unknown[] = [this.#tryRange()];
    await this.#keepLinks().catch((error: unknown) => faults.push(error));
    await this.#keepRules().catch((error: unknown) => faults.push(error));
    this.#report(faults.find(Boolean));
    const peers = this.view.peers();
    if (this.#isClosed || (peers.length === 0 && !this.#fault)) return;
    const isEager = !this.#fault && peers.some((peer) => this.#probes.reachOf(peer) === 'unknown');
    const pauseMs = (isEager ? EAGER_ROUND_MS : ROUND_MS) + ROUND_PER_PEER_MS * peers.length;
    this.#cancelRound = this.options.clock.after(pauseMs, () => this.#sync());
  }

  async #keepLinks(): Promise<void> {
    const { layout, block, self } = this.view;
    const [link, peers, wireguard] = [self.link(), this.view.peers(), this.#wireguard];
    if (!link || !wireguard) return;
    if (peers.length === 0) return wireguard.remove(link);
    const wanted = { link, range: layout!.whole, block: block!, peers };
    const answered = new Set(peers.flatMap((peer) => (this.#probes.reachOf(peer) === 'answers' ? peer.publicKey : [])));
    const traffic = await wireguard.sync(wanted).catch((error: unknown) => {
      if (this.#probes.judge(peers, new Map(), this.options.clock.monotonicMs())) this.#isStale = true;
      throw error;
    });
    if (this.#probes.judge(peers, traffic, this.options.clock.monotonicMs())) this.#isStale = true;
    // Without its session the peer hears nothing from here, so it too learns of a break that goes one way only.
    const silent = peers.filter((peer) => this.#probes.reachOf(peer) === 'silent');
    await wireguard.forget(
      link,
      silent.map(({ publicKey }) => publicKey).filter((key) => answered.has(key)),
    );
    await this.#probes.send(peers, gatewayOf(block!));
    await wireguard.markRoutes(
      wanted,
      peers.filter((peer) => this.#probes.reachOf(peer) === 'answers'),
    );
  }

  async #keepRules(): Promise<void> {
    if (!this.#isStale) return;
    this.#isStale = false;
    const [link, serial] = [this.#link, this.#link?.received ?? 0];
    const called = new Set(
      [...this.view.targets().values()].flat().flatMap((one) => (one.isDirect ? one.address : [])),
    );
    try {
      await this.options.refresh();
    } catch (error) {
      this.#isStale = true;
      throw error;
    }
    await forgetFlows([...this.#called].filter((address) => !called.has(address)));
    this.#called = called;
    if (link && serial > link.applied) link.send({ kind: 'network-applied', serial: (link.applied = serial) });
    try {
      this.#plan.save(this.#file);
    } catch (error) {
      // A full disk is reported as such, and the server sends it all again.
      this.options.logger.debug({ cause: messageOf(error) }, 'cannot save the plan of the private network');
    }
  }

  #report(error: unknown): void {
    const remedy = error instanceof NetworkFault ? error.remedy : 'Run `skep doctor` on its machine.';
    const fault = error === undefined ? undefined : { cause: messageOf(error).slice(0, 2000), remedy };
    if (fault && fault.cause !== this.#fault?.cause)
      this.options.logger.warn({}, `private network: ${fault.cause}. ${remedy}`);
    this.#fault = fault;
    const silent = this.view.peers().filter((peer) => this.#probes.reachOf(peer) === 'silent');
    const condition = { fault, unreachable: silent.slice(0, MAX_REPORTED).map(({ cellId }) => cellId) };
    const link = this.#link;
    if (!link || link.received === 0 || link.condition === JSON.stringify(condition)) return;
    link.condition = JSON.stringify(condition);
    link.send({ kind: 'network-condition', condition });
  }
}

/** UDP never closes, so a client that keeps its socket would go on sending to an instance that is gone. */
async function forgetFlows(addresses: readonly string[]): Promise<void> {
  const conntrack = addresses.length > 0 && findSystemProgram('conntrack');
  if (!conntrack) return;
  // It fails when there is no such flow.
  const script = 'tool=$1; shift; for one; do "$tool" -D -p udp --dst-nat --reply-src "$one" 2>/dev/null; done; :';
  await runScript(script, [conntrack, ...addresses]);
}
