// A cell's WireGuard interface. It outlives the cell, and each `sync` mends whatever differs from what is wanted.
import { execFile } from 'node:child_process';
import { createPrivateKey, generateKeyPairSync } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { promisify } from 'node:util';
import { type AddressRange, formatBlock, formatIp } from '../../api/ipv4.js';
import { gatewayOf } from '../../api/network/layout.js';
import { formatAddress } from '../../platform/addresses.js';
import { messageOf } from '../../platform/errors.js';
import { replaceFileDurably } from '../../platform/files.js';
import { kernelRoutes } from '../../platform/routes.js';
import { findSystemProgram, runScript } from '../programs.js';
import { enterScope } from '../runtime/scope.js';
import type { Peer, Traffic } from './probes.js';

/** What WireGuard adds to a packet, over IPv6 too. */
const OVERHEAD_BYTES = 80;
const LARGEST_MTU = 1500;
/** Keeps a NAT's mapping open while no cell probes. */
const KEEPALIVE_S = 25;
const SESSION_S = 180;

const run = promisify(execFile);

/** Its remedy is known. */
export class NetworkFault extends Error {
  constructor(
    message: string,
    readonly remedy: string,
  ) {
    super(message);
  }
}

export interface Keys {
  readonly privateKey: string;
  readonly publicKey: string;
}

/** Makes them the first time. */
export function keysIn(path: string): Keys {
  if (!existsSync(path))
    replaceFileDurably(path, generateKeyPairSync('x25519').privateKey.export({ type: 'pkcs8', format: 'pem' }));
  const { d, x } = createPrivateKey(readFileSync(path)).export({ format: 'jwk' });
  const base64 = (text: string): string => Buffer.from(text, 'base64url').toString('base64');
  return { privateKey: base64(d!), publicKey: base64(x!) };
}

export interface WireGuardOptions {
  readonly keys: Keys;
  readonly port: number;
  /** The cell's. */
  readonly address: string;
  readonly wg: string;
  readonly ip: string;
  readonly systemdScope?: string;
}

interface Wanted {
  readonly link: string;
  readonly range: AddressRange;
  readonly block: AddressRange;
  readonly peers: readonly Peer[];
}

const endpointOf = ({ address, port }: Peer): string => formatAddress({ host: address, port });

export function hasLink(name: string): boolean {
  return existsSync(`/proc/sys/net/ipv4/conf/${name}`);
}

export class WireGuard {
  /** By public key, the endpoint that this process last gave. */
  #endpoints = new Map<string, string>();

  constructor(private readonly options: WireGuardOptions) {}

  /** Resolves to each peer's traffic, by its public key. */
  async sync(wanted: Wanted): Promise<Map<string, Traffic>> {
    const { link, peers } = wanted;
    if (!hasLink(link)) await this.#create(link);
    const { stdout } = await run(this.options.wg, ['show', link, 'dump'], { maxBuffer: 2 ** 24 });
    const [own, ...rows] = stdout
      .trim()
      .split('\n')
      .map((line) => line.split('\t'));
    await this.#configure(wanted, { publicKey: own![1], port: Number(own![2]) });

    const known = new Map(
      rows.map(([key, , , allowed, handshake, received]) => {
        const hasSession = Math.abs(Date.now() / 1000 - Number(handshake)) < SESSION_S;
        return [key!, { allowed, hasSession, receivedBytes: Number(received) }];
      }),
    );
    const keys = new Set(peers.map(({ publicKey }) => publicKey));
    await this.forget(
      link,
      [...known.keys()].filter((key) => !keys.has(key)),
    );
    const changed = peers.filter((peer) => {
      const [now, given] = [known.get(peer.publicKey), this.#endpoints.get(peer.publicKey)];
      // A peer behind NAT is where its packets came from, not at its address, so a link that works is left alone.
      const hasMoved = given === undefined ? !now?.hasSession : given !== endpointOf(peer);
      return hasMoved || now?.allowed !== formatBlock(peer.block);
    });
    await this.#addPeers(link, changed);
    this.#endpoints = new Map(peers.map((peer) => [peer.publicKey, endpointOf(peer)]));
    return known;
  }

  /** The next `sync` adds again those that are still wanted. */
  async forget(link: string, publicKeys: readonly string[]): Promise<void> {
    const words = publicKeys.flatMap((key) => ['peer', key, 'remove']);
    if (words.length > 0) await run(this.options.wg, ['set', link, ...words]);
  }

  /** The range's route already carries everything. These only show a router on this machine which peers answer. */
  async markRoutes({ link, block }: Wanted, answering: readonly Peer[]): Promise<void> {
    const marked = new Set(
      kernelRoutes().flatMap((one) => (one.link === link && one.bits === 24 ? one.destination : [])),
    );
    const wanted = new Set(answering.map((peer) => formatIp(peer.block.first)));
    await this.#ip([
      ...[...marked].filter((one) => !wanted.has(one)).map((one) => `route delete ${one}/24 dev ${link}`),
      ...[...wanted]
        .filter((one) => !marked.has(one))
        .map((one) => `route replace ${one}/24 dev ${link} src ${gatewayOf(block)}`),
    ]);
  }

  /** wireguard-go ends with its interface. */
  async remove(link: string): Promise<void> {
    if (hasLink(link)) await this.#ip([`link delete ${link}`]);
  }

  async #create(link: string): Promise<void> {
    const { ip, systemdScope } = this.options;
    const refusal = await runScript('exec "$@"', [ip, 'link', 'add', link, 'type', 'wireguard']).catch(messageOf);
    if (refusal === undefined) return;
    const program = findSystemProgram('wireguard-go');
    if (!program)
      throw new NetworkFault(`its kernel has no WireGuard (${refusal})`, 'Install the package wireguard-go there.');
    // Apart from the cell, so that it carries on when that is stopped or killed.
    await runScript(`${enterScope(systemdScope)}; exec setsid -w "$@" </dev/null >/dev/null 2>&1`, [program, link]);
  }

  async #configure({ link, range, block }: Wanted, now: { publicKey?: string; port: number }): Promise<void> {
    const { keys, port } = this.options;
    const gateway = gatewayOf(block);
    const isRouted = kernelRoutes().some(
      (one) => one.link === link && `${one.destination}/${one.bits}` === formatBlock(range),
    );
    const hasAddress = networkInterfaces()[link]?.some(({ address }) => address === gateway);
    if (isRouted && hasAddress && now.publicKey === keys.publicKey && now.port === port) return;
    try {
      await this.#addConfiguration(link, `[Interface]\nPrivateKey = ${keys.privateKey}\nListenPort = ${port}\n`);
      await this.#ip([
        `address flush dev ${link}`,
        `address add ${gateway}/32 dev ${link}`,
        `link set ${link} mtu ${await this.#mtu()} up`,
        `route add ${formatBlock(range)} dev ${link} src ${gateway}`,
      ]);
    } catch (error) {
      await this.remove(link);
      const remedy = `If UDP port ${port} is taken there, give the cell another with --network-port. Only one cell of a machine can be linked with other machines.`;
      throw new NetworkFault(`cannot set WireGuard up: ${messageOf(error)}`, remedy);
    }
  }

  /** Clouds' networks often carry less than 1500 bytes. Behind NAT it is not known which link leads out. */
  async #mtu(): Promise<number> {
    const { ip, address } = this.options;
    const links = JSON.parse((await run(ip, ['-json', 'link'], { maxBuffer: 2 ** 24 })).stdout) as {
      ifname: string;
      mtu: number;
    }[];
    const inUse = Object.entries(networkInterfaces()).filter(([name]) => !name.startsWith('skep'));
    const own = inUse.filter(([, addresses]) => addresses!.some((one) => one.address === address));
    const names = new Set((own.length > 0 ? own : inUse).map(([name]) => name));
    return (
      Math.min(LARGEST_MTU, ...links.filter(({ ifname }) => names.has(ifname)).map(({ mtu }) => mtu)) - OVERHEAD_BYTES
    );
  }

  async #addPeers(link: string, peers: readonly Peer[]): Promise<void> {
    const sectionOf = (peer: Peer, endpoint: string): string =>
      `[Peer]\nPublicKey = ${peer.publicKey}\nAllowedIPs = ${formatBlock(peer.block)}\nPersistentKeepalive = ${KEEPALIVE_S}\n${endpoint}`;
    const dialled = (peer: Peer): string =>
      sectionOf(peer, /^[\w.:-]+$/.test(peer.address) ? `Endpoint = ${endpointOf(peer)}\n` : '');
    if (peers.length === 0) return;
    await this.#addConfiguration(link, peers.map(dialled).join('')).catch(async () => {
      // One host name that does not resolve must not keep the others out. That peer can still dial in.
      for (const peer of peers)
        await this.#addConfiguration(link, dialled(peer)).catch(() =>
          this.#addConfiguration(link, sectionOf(peer, '')),
        );
    });
  }

  /** Through `cat`, since wg cannot open the socket that Node gives a child for its input. */
  #addConfiguration(link: string, input: string): Promise<void> {
    return runScript('cat | WG_ENDPOINT_RESOLUTION_RETRIES=0 "$1" addconf "$2" /dev/stdin', [this.options.wg, link], {
      input,
    });
  }

  async #ip(commands: readonly string[]): Promise<void> {
    if (commands.length > 0)
      await runScript('exec "$1" -batch -', [this.options.ip], { input: `${commands.join('\n')}\n` });
  }
}
