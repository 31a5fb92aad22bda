// Brings one daemon to its new unit and settings, and keeps the way back to those with which it worked.
import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { limitsUnder, moveIntoScope } from '../cell/runtime/scope-move.js';
import { sleep, systemClock } from '../platform/clock.js';
import { replaceFileDurably } from '../platform/files.js';
import {
  defaultDataFolder,
  type Role,
  SETTINGS_FOLDER,
  settingsFile,
  tokenFile,
  unitFile,
  unitOf,
  userOf,
  WORKLOADS_SCOPE,
} from './layout.js';
import { dataFolderOf, parseSettings, withSettings } from './settings.js';
import { copyStore, type StoreCopy } from './store-copy.js';
import { hasUser, readIfThere, run, type Say } from './system.js';
import { lastLogLinesOf, propertiesOf, systemctl } from './systemd.js';
import { daemonUnit, INSTALLATION_VARIABLE, isInstalledUnit } from './units.js';

const READY_WAIT_MS = 60_000;
const POLL_MS = 250;

export interface Daemon {
  readonly role: Role;
  readonly unit: string;
  readonly settings: string;
  readonly dataFolder: string;
  readonly installation: string;
}

export function planDaemon(role: Role, release: string, settings: string): Daemon {
  const dataFolder = dataFolderOf(role, parseSettings(settings));
  const installation = createHash('sha256').update(`${release}\n${settings}`).digest('hex').slice(0, 16);
  return { role, settings, dataFolder, installation, unit: daemonUnit(role, { release, dataFolder, installation }) };
}

export function writeFiles({ role, unit, settings }: Daemon): void {
  replaceFileDurably(settingsFile(role), settings);
  replaceFileDurably(unitFile(unitOf(role)), unit, 0o644);
}

export interface DaemonState {
  readonly isActive: boolean;
  /** It serves, and if it is a cell, has its link. */
  readonly isReady: boolean;
  readonly pid: number;
}

export async function stateOf(role: Role): Promise<DaemonState> {
  const { ActiveState, StatusText, MainPID } = await propertiesOf(unitOf(role), 'ActiveState', 'StatusText', 'MainPID');
  const isActive = ActiveState === 'active';
  return { isActive, isReady: isActive && StatusText.startsWith('ready'), pid: Number(MainPID) };
}

export function isUpToDate({ role, unit, installation }: Daemon, { isReady, pid }: DaemonState): boolean {
  if (!isReady || readIfThere(unitFile(unitOf(role))) !== unit) return false;
  return readIfThere(`/proc/${pid}/environ`)?.includes(`${INSTALLATION_VARIABLE}=${installation}`) ?? false;
}

async function prepareUser({ role, dataFolder }: Daemon): Promise<void> {
  const user = userOf(role);
  if (!user) return;
  if (!hasUser(user)) {
    await run('systemd-sysusers', ['--inline', `u ${user} - "skep ${role}" ${defaultDataFolder(role)}`]);
  }
  await run('mkdir', ['-p', dataFolder]);
  // Root may have left files there, as with `skep restore`.
  await run('chown', ['-R', '-H', `${user}:`, dataFolder]);
}

/** A router is only ever restarted, since systemd closes the sockets that it keeps for a unit that is stopped. */
async function makeWay(role: Role): Promise<void> {
  if (role !== 'router') await systemctl('stop', unitOf(role));
}

async function start(role: Role): Promise<DaemonState> {
  await systemctl('restart', unitOf(role)).catch(() => {});
  const deadlineMs = systemClock.monotonicMs() + READY_WAIT_MS;
  let state = await stateOf(role);
  // A hand-written unit has no status to wait for.
  const reports = isInstalledUnit(readIfThere(unitFile(unitOf(role))) ?? '');
  while (reports && state.isActive && !state.isReady && systemClock.monotonicMs() < deadlineMs) {
    await sleep(systemClock, POLL_MS);
    state = await stateOf(role);
  }
  return reports ? state : { ...state, isReady: state.isActive };
}

/** The settings with which the daemon last became ready. The operator may have edited the others since. */
const provenFile = (role: Role): string => `${SETTINGS_FOLDER}/.${role}.env.proven`;

export class DaemonChange {
  readonly role: Role;
  readonly #unit: string;
  readonly #oldUnit: string;
  readonly #oldSettings: string | undefined;
  readonly #since = new Date();
  #store: StoreCopy | undefined;
  #pid: number | undefined;

  constructor(
    private readonly daemon: Daemon,
    readonly before: DaemonState,
    private readonly say: Say,
  ) {
    this.role = daemon.role;
    this.#unit = unitOf(this.role);
    this.#oldUnit = readIfThere(unitFile(this.#unit)) ?? '';
    this.#oldSettings = readIfThere(settingsFile(this.role));
  }

  async make(token: string | undefined): Promise<void> {
    const { daemon, role } = this;
    this.say(`${this.before.isActive ? 'Restarting' : 'Starting'} the ${role}`);
    if (!isInstalledUnit(this.#oldUnit)) replaceFileDurably(`${SETTINGS_FOLDER}/${this.#unit}.before`, this.#oldUnit);
    const limits = limitsUnder(this.#unit);
    try {
      writeFiles(daemon);
      if (token) replaceFileDurably(tokenFile(role), withSettings('', { SKEP_JOIN_TOKEN: token }));
      await systemctl('enable', this.#unit);
      await makeWay(role);
      await prepareUser(daemon);
      if (role === 'cell') {
        await moveIntoScope({ from: this.#unit, scope: WORKLOADS_SCOPE, dataFolder: daemon.dataFolder, limits });
      }
      if (role === 'server' && this.#oldUnit !== daemon.unit) this.#store = await copyStore(daemon.dataFolder);
      const { isReady, pid } = await start(role);
      if (!isReady) throw await this.failure('did not become ready');
      this.#pid = pid;
    } finally {
      rmSync(tokenFile(role), { force: true });
    }
  }

  /** Whether the process that became ready still runs. */
  async holds(): Promise<boolean> {
    const { isActive, pid } = await stateOf(this.role);
    return isActive && pid === this.#pid;
  }

  async failure(what: string): Promise<Error> {
    const said = await lastLogLinesOf(this.#unit, this.#since);
    const lines = said.length > 0 ? said : [`See \`journalctl -u ${this.#unit}\`.`];
    return new Error([`the ${this.role} ${what}:`, ...lines].join('\n  '));
  }

  keep(): void {
    this.#store?.discard();
    replaceFileDurably(provenFile(this.role), this.daemon.settings);
  }

  /** `isCutOff` says that it runs again, but without the link that it had. `lines` tell the operator. */
  async undo(): Promise<{ isCutOff: boolean; lines: string[] }> {
    const { role, before } = this;
    await systemctl('stop', this.#unit);
    const lines = [...this.#restoreSettings(), ...(this.#store?.restore() ?? [])];
    replaceFileDurably(unitFile(this.#unit), this.#oldUnit, 0o644);
    await systemctl('daemon-reload');
    if (!before.isActive) return { isCutOff: false, lines };

    const now = await start(role);
    if (now.isActive) {
      const isCutOff = before.isReady && !now.isReady;
      return { isCutOff, lines: [...lines, `The ${role} runs again as it did before.`] };
    }
    const { message } = await this.failure('does not start as it was before either');
    return { isCutOff: false, lines: [...lines, `Also, ${message}`] };
  }

  #restoreSettings(): string[] {
    const [file, old] = [settingsFile(this.role), this.#oldSettings];
    const working = (this.before.isActive ? readIfThere(provenFile(this.role)) : undefined) ?? old;
    if (working === undefined) rmSync(file, { force: true });
    else replaceFileDurably(file, working);
    if (old === undefined || old === working) return [];
    replaceFileDurably(`${file}.rejected`, old);
    return [`${file} is as it was when it last worked. Your version is in ${file}.rejected.`];
  }
}
