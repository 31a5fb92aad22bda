// Keeps a cell's nftables table in step with its containers and with the private network.
import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import type { AddressRange } from '../../../../api/ipv4.js';
import { type CancelTimer, every } from '../../../../platform/clock.js';
import { messageOf } from '../../../../platform/errors.js';
import { peek } from '../../../../platform/files.js';
import { Slots } from '../../../../platform/slots.js';
import { type NetworkRules, networkRules } from '../../../network/rules.js';
import { runNft, searchPath } from '../../../programs.js';
import type { OciOptions } from '../options.js';
import type { Tools } from '../tools.js';
import { addition, type Attachment, networkPart, noTable, removal, type Table, wholeTable } from './ruleset.js';

const FORWARDING = '/proc/sys/net/ipv4/ip_forward';
const CHECK_MS = 10_000;

export class KeptTable {
  /** What the table should hold, by name. */
  readonly #attached: Map<string, Attachment>;
  /** Absent while there is no table. */
  #written: { readonly apps: ReadonlySet<string>; readonly text: string } | undefined;
  readonly #turns = new Slots(1);
  readonly #stopChecks: CancelTimer;
  #stopMonitor: (() => void) | undefined;
  #isClosed = false;

  constructor(
    private readonly table: Table,
    private readonly parts: Pick<OciOptions, 'view' | 'clock' | 'logger'> & {
      subnet: AddressRange;
      tools: () => Tools;
    },
    inherited: readonly Attachment[],
  ) {
    this.#attached = new Map(inherited.map((attachment) => [attachment.name, attachment]));
    if (inherited.length > 0) this.#restore(() => this.#rebuild());
    this.#stopChecks = every(parts.clock, CHECK_MS, () => this.#turns.idle && this.#check());
  }

  /** Adds a container's rules, or replaces them if the table has it already. */
  add(attachment: Attachment): Promise<void> {
    return this.#turns.use(async () => {
      if (peek(FORWARDING) !== '1\n') writeFileSync(FORWARDING, '1');
      const before = this.#attached.get(attachment.name);
      this.#attached.set(attachment.name, attachment);
      try {
        await this.#change(before ? removal(this.table, before) : '', addition(this.table, attachment));
      } catch (error) {
        if (!before) this.#attached.delete(attachment.name);
        throw error;
      }
    });
  }

  remove({ name }: Attachment): Promise<void> {
    return this.#turns.use(async () => {
      const attachment = this.#attached.get(name);
      if (this.#attached.delete(name)) await this.#change(removal(this.table, attachment!));
    });
  }

  /** After a change in the private network. */
  refresh(): Promise<void> {
    return this.#turns.use(() => this.#change());
  }

  close(): void {
    this.#isClosed = true;
    this.#stopChecks();
    this.#stopMonitor?.();
  }

  /** A cell that is linked with others needs it for its plain processes too. */
  get #isNeeded(): boolean {
    return this.#attached.size > 0 || (this.parts.view?.peers().length ?? 0) > 0;
  }

  #rules(): NetworkRules {
    const { view, subnet } = this.parts;
    const apps = [...new Set([...this.#attached.values()].map(({ app = '' }) => app))].sort();
    return view
      ? networkRules(view, apps, subnet)
      : { chains: {}, apps: new Map(apps.map((app) => [app, []])), machines: [] };
  }

  /** In one transaction, with the private network's rules between the two if those have changed. */
  async #change(first = '', last = ''): Promise<void> {
    const written = this.#written;
    if (!written && !this.#isNeeded && first === '') return;
    if (!written || !this.#isNeeded) return this.#rebuild();
    const rules = this.#rules();
    const text = networkPart(this.table, rules);
    const gone = [...written.apps].filter((app) => !rules.apps.has(app));
    const commands = first + (text === written.text ? '' : networkPart(this.table, rules, gone)) + last;
    try {
      if (commands !== '') await this.#nft(commands);
      this.#written = { apps: new Set(rules.apps.keys()), text };
    } catch {
      await this.#rebuild();
    }
  }

  async #rebuild(): Promise<void> {
    const rules = this.#isNeeded ? this.#rules() : undefined;
    await this.#nft(rules ? wholeTable(this.table, [...this.#attached.values()], rules) : noTable(this.table));
    this.#written = rules && { apps: new Set(rules.apps.keys()), text: networkPart(this.table, rules) };
    if (rules) this.#monitor();
    else this.#stopMonitor?.();
  }

  /** Reloading a firewall often flushes every table, which closes all ports and ends all calls by name. */
  #check(): void {
    this.#restore(async () => {
      if (!this.#written) return;
      this.#monitor();
      await this.#nft(`list chain inet ${this.table.name} egress\n`).catch(() => this.#rebuild());
    });
  }

  /** Hears of a flush at once. The periodic check covers the time in which it does not run. */
  #monitor(): void {
    if (this.#stopMonitor || this.#isClosed) return;
    const command = ['--pdeathsig', 'KILL', this.parts.tools().nft, 'monitor', 'destroy', 'tables'];
    const child = spawn('setpriv', command, {
      cwd: '/',
      env: { PATH: searchPath() },
      stdio: ['ignore', 'pipe', 'ignore'],
    });
    const stop = (): void => {
      if (this.#stopMonitor === stop) this.#stopMonitor = undefined;
      child.kill('SIGKILL');
    };
    this.#stopMonitor = stop;
    child.on('error', stop).on('exit', stop);
    child.stdout.on('data', (said: Buffer) => said.includes(`${this.table.name}\n`) && this.#check());
  }

  #restore(work: () => Promise<void>): void {
    this.#turns.use(work).catch((error: unknown) => {
      this.parts.logger.warn({}, `cannot restore the containers' rules: ${messageOf(error)}`);
    });
  }

  #nft(commands: string): Promise<void> {
    return runNft(this.parts.tools().nft, commands);
  }
}
