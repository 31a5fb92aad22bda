// Keeps a cell's host ports to the cluster's own machines, with an nftables table.
import { existsSync, rmSync } from 'node:fs';
import { isIPv4, isIPv6 } from 'node:net';
import { MemberList, type MemberListParts, membersFileIn } from '../../client/members.js';
import { type CancelTimer, every } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import { Slots } from '../../platform/slots.js';
import { findSystemProgram, runNft } from '../programs.js';

/** Reloading a firewall often flushes every table. */
const REWRITE_MS = 10_000;

export interface PortGuardParts extends MemberListParts {
  readonly folderId: string;
  readonly ports: () => number[];
}

const tableOf = (folderId: string): string => `inet skep-${folderId.slice(0, 8)}-members`;
const removal = (table: string): string => `add table ${table}\ndelete table ${table}\n`;

/** Adds to the ports that the table has, and replaces the rest. It looks before a mapped port is translated. */
function rules(table: string, members: readonly string[], ports: readonly number[]): string {
  const sets = {
    ports,
    ipv4: members.filter(isIPv4),
    ipv6: members.filter((one) => isIPv6(one) && !one.includes('%')),
  };
  const filled = Object.entries(sets).filter(([, elements]) => elements.length > 0);
  return `table ${table} {
      set ports { type inet_service; }
      set ipv4 { type ipv4_addr; }
      set ipv6 { type ipv6_addr; }
      chain arriving { type filter hook prerouting priority -160; }
    }
    flush set ${table} ipv4
    flush set ${table} ipv6
    flush chain ${table} arriving
    add rule ${table} arriving tcp flags & (syn | ack) == syn tcp dport @ports fib daddr type local jump {
      iifname "lo" accept; iifname "skep*" accept; ip saddr @ipv4 accept; ip6 saddr @ipv6 accept; drop; }
    ${filled.map(([set, elements]) => `add element ${table} ${set} { ${elements.join(', ')} }`).join('\n')}\n`;
}

export class PortGuard {
  readonly #nft: string;
  readonly #table: string;
  readonly #members: MemberList;
  readonly #turns = new Slots(1);
  readonly #stopRewriting: CancelTimer;
  #next: Promise<void> | undefined;
  #mayExist = true;

  constructor(private readonly parts: PortGuardParts) {
    const nft = findSystemProgram('nft');
    if (!nft || process.getuid!() !== 0) throw new Error('--members-only needs root, and the package nftables');
    [this.#nft, this.#table] = [nft, tableOf(parts.folderId)];
    const warn = (error: unknown): void => parts.logger.warn({}, messageOf(error));
    this.#members = new MemberList(parts, () => void this.update().catch(warn));
    this.#stopRewriting = every(parts.clock, REWRITE_MS, () => {
      if (this.#turns.idle) this.#turns.use(() => this.#write({ anew: true })).catch(warn);
    });
  }

  /** Resolves once every port that the cell holds now is guarded. Those who wait together share one run of nft. */
  update(): Promise<void> {
    return (this.#next ??= this.#turns.use(async () => {
      await new Promise(setImmediate);
      this.#next = undefined;
      // A cell that has just started may not have adopted all its ports yet, so none is taken out here.
      await this.#write({ anew: false });
    }));
  }

  /** The table stays for as long as workloads do. */
  async close({ workloadsRun }: { workloadsRun: boolean }): Promise<void> {
    this.#stopRewriting();
    this.#members.close();
    if (!workloadsRun) await this.#turns.use(() => runNft(this.#nft, removal(this.#table)));
  }

  async #write({ anew }: { anew: boolean }): Promise<void> {
    const [members, ports] = [this.#members.addresses, this.parts.ports()];
    if (!members || (ports.length === 0 && !this.#mayExist)) return;
    this.#mayExist = !anew || ports.length > 0;
    const script = (anew ? removal(this.#table) : '') + (this.#mayExist ? rules(this.#table, [...members], ports) : '');
    await runNft(this.#nft, script).catch((cause: unknown) => {
      throw new Error(`cannot close the cell's ports to strangers: ${messageOf(cause)}`, { cause });
    });
  }
}

/** For a cell that had `--members-only` and no longer has: its table would keep out machines that join later. */
export async function removePortGuard(dataFolder: string, folderId: string): Promise<void> {
  const nft = existsSync(membersFileIn(dataFolder)) && findSystemProgram('nft');
  if (!nft) return;
  await runNft(nft, removal(tableOf(folderId)));
  rmSync(membersFileIn(dataFolder));
}
