// What the cell needs from whatever runs its containers. Actions, health, logs and resuming are built on this alone.
import type { Readable } from 'node:stream';
import type { ImageAnswer, ImageRequest } from '../../api/images.js';
import type { InstanceNetwork } from '../../api/link.js';
import type { Message } from '../../model/messages.js';
import type { Address } from '../../platform/addresses.js';
import type { ImageSettings } from './image-settings.js';
import type { ImageSource } from './oci/images/registry.js';
import type { Bind } from './oci/runc-config.js';

export interface Runtime {
  runs(rootFs: string): boolean;
  /** Whether this is the `saved` of one of its sandboxes. */
  made(saved: unknown): boolean;
  /** Throws a `Refusal` for work that it will never run. What a failed attempt leaves is cleared by `remove`. */
  create(spec: SandboxSpec, signal: AbortSignal, say?: (line: string) => void): Promise<Sandbox>;
  /** For a runtime that runs images: asks the registry what a name stands for now. */
  lookUpImage?(request: ImageRequest, signal: AbortSignal): Promise<ImageAnswer>;
  /** For the same: deletes these layers from its cache, once no container uses them. */
  dropLayers?(layers: readonly { digest: string; diffId: string }[]): void;
  /** For a runtime whose work is in the private network: follows a change in that. */
  refreshNetwork?(): Promise<void>;
  /** Takes over a sandbox of an earlier run of the cell, given its `saved`. */
  adopt(spec: SandboxSpec, saved: unknown): Promise<Sandbox>;
  /** Frees whatever there is of a sandbox in which nothing runs, even a half-made one. */
  remove(key: string): Promise<void>;
  /** The keys of all sandboxes of which anything is left. */
  list(): string[];
  /** Lets go of every sandbox and leaves it running. What is being waited for never settles. */
  close(): void;
}

/** Diego's place for an instance identity. On a host stack it lies beneath the home. */
export const IDENTITY_FOLDER = '/etc/cf-instance-credentials';

/** Trying again on a cell like this one would not help. */
export class Refusal extends Error {}

/** The cell failed at something that is no fault of the work's. */
export class CellFault extends Error {}

export interface SandboxSpec {
  /** Names the sandbox on this cell, and is safe in a file name. */
  key: string;
  definition: Message<'DesiredLRP'> | Message<'TaskDefinition'>;
  /** Without duplicates. */
  ports: readonly number[];
  /** Every user that an action names. */
  users: readonly string[];
  /** Folders of the cell's that appear inside. The work cannot change the originals. */
  mounts: readonly { folder: string; to: string }[];
  /** No other sandbox holds these. */
  volumes: readonly VolumeMount[];
  /** It gets a folder for an instance identity. */
  hasIdentity?: boolean;
  /** In place of the definition's rootfs: an image whose files the cell has. */
  builtImage?: { digest: string; source: ImageSource };
  /** In its place too: a folder, for a container that may mount file systems and make namespaces within its own. */
  builder?: { root: string; binds: readonly Bind[] };
}

/** In the machine's ids. */
export interface Owner {
  uid: number;
  gid: number;
}

export interface VolumeMount {
  folder: string;
  to: string;
  /** Makes it writable for that user, who gets at it in this way. */
  giveTo(owner: Owner, reach: 'by path' | 'by mount'): Promise<void>;
  /** If it is empty and was never filled, `make` fills an empty folder, which then takes its place. After `giveTo`. */
  fillIfNew(make: (draft: string) => Promise<void>): Promise<void>;
}

/** Where the processes of one container run. Paths are as those processes see them. */
export interface Sandbox {
  /** JSON for `adopt`. */
  readonly saved: unknown;
  readonly network: InstanceNetwork;
  /** The machine has restarted since this was created, so nothing in it runs. */
  readonly interrupted: boolean;
  /** A process in its network namespace, if it has one of its own. */
  readonly networkPid?: number;
  /** Absent without an image. */
  readonly image?: ImageSettings;
  /** Set if it was created with `hasIdentity`. */
  readonly identityFolder?: string;
  /** Where the cell reaches a container port. */
  locate(containerPort: number): { host: string; port: number };
  /** The TCP addresses on which its processes listen, as they see them. */
  listeners(): Promise<Address[]>;
  hasProcess(name: string): boolean;
  /** Starts the process, or attaches to it if one of that name was ever started, even by an earlier run of the cell. */
  start(spec: ProcessSpec): Promise<Process>;
  /** Copies what is in a folder of the cell's into the folder `to`, which is made if need be. */
  copyIn(folder: string, to: string, user: string): Promise<void>;
  writeFile(path: string, content: string, user: string, mode?: number): Promise<void>;
  /** A volume-mounted file, whose path has no `..`. */
  writeBinding(path: string, content: string): Promise<void>;
  /** Replaces a file in `identityFolder`, so that a reader finds the old or the new one whole. */
  writeIdentity(name: string, content: string): Promise<void>;
  /** Fails, at once or while it is read, unless that is a regular file. Without a user, as the sandbox's owner. */
  readFile(path: string, user?: string): Promise<Readable>;
  /** Ends every process that is left, after a signal and a wait if given, and delivers the last of the output. */
  endProcesses(grace?: Grace): Promise<void>;
  /** Resolves once nothing in it runs. Before it stops anything, it notes a line of shell that lets that run again. */
  pause(note: (resume: string) => void, signal: AbortSignal): Promise<void>;
  usage(): Promise<{ cpuSeconds: number; memoryBytes: number }>;
  /** For `skep exec`: a process that has the caller's input and output, and is never adopted. */
  prepareCommand(spec: CommandSpec & { terminal: boolean }): Promise<Command>;
}

export interface Grace {
  signal: NodeJS.Signals;
  waitMs: number;
}

export interface Command {
  /** A file for the machine's `sh`, which runs the command in the sandbox and ends with its status. */
  script: string;
  /** Reaches what is outside the script's process group. */
  signal(signal: NodeJS.Signals): void;
  dispose(): void;
}

export type OutputStream = 'stdout' | 'stderr';

export interface CommandSpec {
  path: string;
  args: readonly string[];
  /** Empty for the sandbox's home. */
  dir: string;
  user: string;
  env: ReadonlyMap<string, string>;
  openFiles?: bigint;
}

export interface ProcessSpec extends CommandSpec {
  /** Of letters, digits, dots and dashes. */
  name: string;
  /** Not worth adopting: it is killed if the cell restarts, and its name is forgotten once it has drained. */
  transient: boolean;
  output: OutputSink;
}

export interface OutputSink {
  /** The cursors of the last writes that were kept. Output resumes after them. */
  resumeAfter: Partial<Record<OutputStream, string>>;
  /** By default a service's. */
  backlog?: Backlog;
  /** A promise refuses the data for now. It is offered again when that resolves, and every few seconds. */
  write(stream: OutputStream, data: Buffer, cursor: string): Promise<void> | void;
  lost(loss: OutputLoss): void;
  /** Whether a caller waits for all of it, however long that takes. */
  isAwaited?(): boolean;
}

/** How much of one stream may wait for the cell. Past that, or on a full disk, the process waits or output is dropped. */
export interface Backlog {
  mebibytes: number;
  whenFull: 'wait' | 'drop';
}

export type OutputLoss = 'overflow' | 'unwritten' | 'cut off';

export interface Exit {
  /** 128 + N for signal N. Absent if nothing was there to see the end. */
  status?: number;
  outOfMemory?: boolean;
}

export interface Process {
  /** Set as soon as the end is known. */
  readonly exit: Exit | undefined;
  readonly exited: Promise<Exit>;
  /** All output is delivered. A child that lives on can put this off until `endProcesses`. */
  readonly drained: Promise<void>;
  /** To its whole group, unless it is to stop its children itself. A shell would not, so its group always gets it. */
  signal(signal: NodeJS.Signals, to?: 'group' | 'process'): void;
}
