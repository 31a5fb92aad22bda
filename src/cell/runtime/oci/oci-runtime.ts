import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import type { ImageAnswer, ImageRequest } from '../../../api/images.js';
import type { InstanceNetwork } from '../../../api/link.js';
import { systemClock } from '../../../platform/clock.js';
import { messageOf } from '../../../platform/errors.js';
import { listFiles, replaceFile } from '../../../platform/files.js';
import { Slots } from '../../../platform/slots.js';
import { bootId } from '../../machine.js';
import { putNames } from '../../network/hosts-file.js';
import { removeTree } from '../../remove-tree.js';
import { manyListenerController, never, unlessClosed } from '../../waiting.js';
import { Refusal, type Runtime, type Sandbox, type SandboxSpec } from '../runtime.js';
import { enterScope } from '../scope.js';
import { statOf } from '../shim/proc.js';
import { Launcher } from '../shim/shim.js';
import { prepareBinds } from './binds.js';
import { awaitBoot, boot } from './boot.js';
import { Cgroup, type CgroupFolders, placeFor } from './cgroups.js';
import { applyDiegoLimits } from './diego-limits.js';
import { entrypointOf, environmentOf, lastingNameOf, makeDataFolders } from './image-defaults.js';
import { withMergedView } from './images/merged-view.js';
import { type RootFs, RootFileSystems } from './images/root-file-systems.js';
import { Network, membershipOf } from './network/network.js';
import type { Attachment } from './network/ruleset.js';
import { OciSandbox, type Saved, type Surroundings } from './oci-sandbox.js';
import type { Tools } from './tools.js';
import { ID_RANGE, type OciOptions } from './options.js';
import { Rooted } from './rooted.js';
import { runcConfig } from './runc-config.js';
import { filesOfLayers, findContainerUser, type ContainerUser } from './users.js';
import { workingFolderOf } from './working-folder.js';

/** What a container uses on the machine. It is saved before any of that is made, so a restarted cell can clean up. */
interface Holdings {
  cgroups: CgroupFolders;
  attachment: Attachment;
  layers: string[];
  /** The service whose names stand for this container itself. */
  answersFor?: string;
}

/** Runs work in containers, with runc. */
export class OciRuntime implements Omit<Runtime, 'runs' | 'made'> {
  readonly #folder: string;
  readonly #around: Surroundings;
  readonly #network: Network;
  readonly #roots: RootFileSystems;
  readonly #sandboxes = new Map<string, OciSandbox>();
  readonly #holdings = new Map<string, Holdings>();
  readonly #ports = new Map<string, InstanceNetwork['ports']>();
  /** The keys that earlier runs of the cell left. */
  readonly #inherited: Set<string>;
  /** By key, the names that each container's hosts file was last given. */
  readonly #named = new Map<string, string>();
  readonly #boots = new Slots(2 * availableParallelism());
  readonly #closing = manyListenerController();

  constructor(private readonly options: OciOptions) {
    const tools = (): Tools => {
      if (typeof options.tools === 'string') throw new Error(`this cell runs no containers: ${options.tools}`);
      return options.tools;
    };
    this.#folder = options.dataFolder.privateFolder('sandboxes');
    const launcher = new Launcher(enterScope(options.systemdScope));
    this.#around = { bootId: bootId(), clock: options.clock, launcher, tools };
    this.#inherited = new Set(this.list());
    for (const key of this.#inherited) {
      const holdings = readHoldings(join(this.#folder, key));
      if (holdings) this.#holdings.set(key, holdings);
    }
    const held = [...this.#holdings];
    this.#network = new Network(
      options,
      tools,
      held.map(([, { attachment }]) => attachment),
    );
    this.#roots = new RootFileSystems(options, tools, new Map(held.map(([key, { layers }]) => [key, layers])));
  }

  async create(spec: SandboxSpec, signal: AbortSignal, say: (line: string) => void = () => {}): Promise<Sandbox> {
    const { definition } = spec;
    if (definition.privileged && !this.options.allowPrivileged) {
      throw new Refusal('this cell refuses privileged work. Its operator can allow it with --allow-privileged.');
    }
    const [mount] = definition.volumeMounts;
    if (mount) throw new Refusal(`this cell has no volume driver ${mount.driver}`);
    return unlessClosed(this.#closing.signal, signal, async (pulling) => {
      const firstId = definition.privileged ? 0 : ID_RANGE.first;
      const root = await this.#roots.obtain({ ...spec, firstId, say, signal: pulling });
      return this.#boots.use(() => this.#assemble(spec, root, firstId), signal);
    });
  }

  lookUpImage(request: ImageRequest, signal: AbortSignal): Promise<ImageAnswer> {
    return this.#roots.lookUp(request, signal);
  }

  dropLayers(layers: readonly { digest: string; diffId: string }[]): void {
    this.#roots.dropLayers(layers);
  }

  async refreshNetwork(): Promise<void> {
    await this.#network.table.refresh();
    const byApp = new Map<string, string[]>();
    for (const key of this.#named.keys()) this.#name(key, byApp);
  }

  async adopt({ key, definition }: SandboxSpec, raw: unknown): Promise<Sandbox> {
    const saved = raw as Saved;
    this.#ports.set(key, saved.network.ports);
    await Promise.allSettled(saved.network.ports.map(({ hostPort }) => this.options.ports.claim(hostPort)));
    if (this.#closing.signal.aborted) return never();
    const sandbox = this.#open(key, saved);
    sandbox.dropTransients();
    // It runs, and nothing that fails here may end it.
    await this.#join(key, definition).catch((error: unknown) => {
      this.options.logger.warn({ cause: messageOf(error) }, 'cannot give a running container the names of services');
    });
    return sandbox;
  }

  async remove(key: string): Promise<void> {
    const folder = join(this.#folder, key);
    this.#sandboxes.get(key)?.close();
    this.#sandboxes.delete(key);
    this.#named.delete(key);
    if (this.#inherited.has(key) && existsSync(folder)) await awaitBoot(folder);
    const holdings = this.#holdings.get(key);
    if (holdings) {
      // The cell's own clock stops when it closes, and a closing cell waits for removals.
      await Promise.all([new Cgroup(holdings.cgroups).remove(systemClock), this.#network.detach(holdings.attachment)]);
    }
    for (const { hostPort } of this.#ports.get(key) ?? []) this.options.ports.release(hostPort);
    for (const table of [this.#ports, this.#holdings, this.#inherited]) table.delete(key);
    this.#roots.release(key);
    await removeTree(folder);
  }

  list(): string[] {
    return listFiles(this.#folder);
  }

  close(): void {
    this.#closing.abort();
    for (const sandbox of this.#sandboxes.values()) sandbox.close();
    this.#network.table.close();
    this.#roots.close();
    this.#around.launcher.close();
  }

  async #assemble(spec: SandboxSpec, root: RootFs, firstId: number): Promise<Sandbox> {
    const { key, definition } = spec;
    const { address, trustedCerts, dataFolder } = this.options;
    const tools = this.#around.tools();
    const diskMb = this.options.diegoLimits ? applyDiegoLimits(definition, root) : definition.diskMb;
    const ports: InstanceNetwork['ports'] = [];
    this.#ports.set(key, ports);
    await this.options.ports.map(spec.ports, definition.policy?.hostPort, ports);
    this.#closing.signal.throwIfAborted();

    // Cells of one machine share its interfaces and cgroups.
    const name = `skep${createHash('sha256')
      .update(dataFolder.folderId + key)
      .digest('hex')
      .slice(0, 11)}`;
    const folder = join(this.#folder, key);
    const cgroup = placeFor(name, this.options.systemdScope);
    const attachment = this.#network.plan(name, ports, definition);
    const answersFor = definition.policy?.hostname ? definition.policy.owner?.name : undefined;
    const holdings = { cgroups: cgroup.folders, attachment, layers: root.layerIds, answersFor };
    this.#holdings.set(key, holdings);
    for (const part of ['shims', 'rw']) mkdirSync(join(folder, part), { recursive: true });
    replaceFile(join(folder, 'holdings.json'), JSON.stringify(holdings));

    const { image } = root;
    const layers = filesOfLayers(root.layers.map((layer) => Rooted.at(layer)));
    const [user = ''] = spec.users;
    const usual = { user: (image ? image.user : this.options.runAs) || 'root', firstId };
    const isRoot = (): boolean => findContainerUser(user, usual, layers).uid === 0;
    const defaults = { ...usual, folder: workingFolderOf(spec, image, isRoot) };
    let account: ContainerUser | undefined;
    const owner = (): ContainerUser => (account ??= findContainerUser(user, defaults, layers));
    const hostname = lastingNameOf(spec) ?? name;
    const etc = this.#network.filesFor(attachment, hostname);
    const withImage = image && withMergedView.bind(null, root, { tools, scratch: folder });
    const binds = await prepareBinds(spec, { folder, busybox: tools.busybox, trustedCerts, etc, owner, withImage });
    this.#name(key);
    const relaysLoopback = attachment.relayedPorts.length > 0;
    const isBuilder = spec.builder !== undefined;
    const config = runcConfig({ definition, hostname, cgroup, binds, relaysLoopback, isBuilder });
    writeFileSync(join(folder, 'config.json'), JSON.stringify(config));

    // No work runs in it until both are done.
    const afterwards = this.#network.wiringScript(attachment, definition.egressRules);
    const blanksFolder = join(dataFolder.path, 'images/disks');
    const scripts = { before: enterScope(this.options.systemdScope), afterwards };
    const booting = boot(tools, { ...root, ...scripts, folder, blanksFolder, diskMb, firstId });
    const steps = [booting, this.#network.table.add(attachment)] as const;
    await Promise.allSettled(steps);
    const [pid] = await Promise.all(steps);
    this.#closing.signal.throwIfAborted();

    const sandbox = this.#open(key, {
      bootId: this.#around.bootId,
      init: { pid, startTicks: statOf(pid)?.startTicks ?? '' },
      network: { address, instanceAddress: attachment.address, ports },
      privileged: definition.privileged,
      gainsPrivileges: root.hasCapabilities || isBuilder,
      isBuilder,
      defaults,
      inherited: { env: environmentOf(spec, root, { hostname, trustedCerts }), entrypoint: entrypointOf(spec, root) },
      image: image && { stopSignal: image.stopSignal, healthCheck: image.healthCheck },
      owner: user,
      hasIdentity: spec.hasIdentity,
    });
    // If runc made the user's folder, on its way to a mount, then it belongs to root.
    const isMade = (path: string): boolean => !layers.stat(path) && !binds.some(({ to }) => to === path);
    if (account && isMade(account.folder)) sandbox.root.giveFolder(account.folder, account.onMachine);
    if (image && definition.policy?.owner) makeDataFolders(sandbox.root, image, owner);
    return sandbox;
  }

  /** One that the first release made has no app in its holdings, and no mounted hosts file if its manifest gave one. */
  async #join(key: string, definition: SandboxSpec['definition']): Promise<void> {
    const holdings = this.#holdings.get(key);
    if (!holdings) return;
    const { attachment } = holdings;
    if (attachment.app === undefined) {
      holdings.attachment = { ...attachment, ...membershipOf(definition, attachment.name) };
      await this.#network.table.add(holdings.attachment);
      replaceFile(join(this.#folder, key, 'holdings.json'), JSON.stringify(holdings));
    }
    if (existsSync(join(this.#folder, key, 'hosts'))) this.#name(key);
  }

  #name(key: string, byApp = new Map<string, string[]>()): void {
    const { attachment, answersFor: service } = this.#holdings.get(key)!;
    const [{ app, address }, { view }] = [attachment, this.options];
    if (!app || !view) return;
    if (!byApp.has(app)) byApp.set(app, view.hostsOf(app));
    const entries = service ? view.hostsOf(app, { service, address }) : byApp.get(app)!;
    if (this.#named.get(key) !== entries.join()) putNames(join(this.#folder, key, 'hosts'), entries);
    this.#named.set(key, entries.join());
  }

  #open(key: string, saved: Saved): OciSandbox {
    // A power cut may have lost the holdings, and then there is no cgroup either.
    const cgroup = new Cgroup(this.#holdings.get(key)?.cgroups ?? { '': join(this.#folder, key, 'no-cgroup') });
    const sandbox = new OciSandbox(saved, join(this.#folder, key), cgroup, this.#around);
    this.#sandboxes.set(key, sandbox);
    return sandbox;
  }
}

function readHoldings(folder: string): Holdings | undefined {
  try {
    return JSON.parse(readFileSync(join(folder, 'holdings.json'), 'utf8')) as Holdings;
  } catch {
    return undefined;
  }
}
