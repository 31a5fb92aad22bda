// Everything that happens before a container's first action.
import { causeOf } from '../../platform/errors.js';
import type { Builds } from '../builds/builds.js';
import type { InstanceIdentities } from '../identity/instance-identities.js';
import type { RunOrder } from '../reconciler.js';
import { Refusal, type Runtime, type Sandbox, type SandboxSpec } from '../runtime/runtime.js';
import type { StepLog } from '../steps/context.js';
import { fetchNamed } from '../steps/transfer-steps.js';
import type { Fetched, Transfers } from '../transfer/transfers.js';
import type { Volumes } from '../volumes/volumes.js';
import { bindingFiles, type Work } from '../work.js';

export interface Creation {
  key: string;
  order: Pick<RunOrder, 'id' | 'subject'>;
  work: Work;
  runtime: Runtime;
  transfers: Transfers;
  volumes: Volumes;
  builds: Builds;
  identities: InstanceIdentities | undefined;
  log: StepLog;
  /** Takes a dependency that must stay in the cache for as long as the container lasts. */
  hold(fetched: Pick<Fetched, 'release'>): void;
}

export function specOf(key: string, { definition, ports, users }: Work): SandboxSpec {
  return { key, definition, ports, users, mounts: [], volumes: [] };
}

/** The message of what it throws is the container's reason. Only a `Refusal` is not worth another try. */
export async function createSandbox(creation: Creation, signal: AbortSignal): Promise<Sandbox> {
  const { key, order, work, runtime } = creation;
  const identities = work.isRaw ? creation.identities : undefined;
  const bindings = bindingFiles(work);
  const mounts = await fetchDependencies(creation, signal);
  const say = (line: string): void => creation.log.say(work.source, line);
  const { build, built } = work.policy;
  const forBuild = (build || built) && (await creation.builds.prepare(work, { signal, say, hold: creation.hold }));
  const waiting = (id: string): void => say(`Waiting for the last holder of the volume ${id} to end`);
  const volumes = await creation.volumes
    .acquire(key, work.policy.volumes, { signal, waiting })
    .catch((cause: unknown) => {
      throw new Error(`failed to mount volume, errors: ${causeOf(cause)}`, { cause });
    });
  const sandbox = await runtime
    .create({ ...specOf(key, work), mounts, volumes, hasIdentity: identities && true, ...forBuild }, signal, say)
    .catch((cause: unknown) => {
      throw cause instanceof Refusal ? cause : new Error(`failed to create container: ${causeOf(cause)}`, { cause });
    });
  for (const { path, content } of bindings) {
    await sandbox.writeBinding(path, content).catch((cause: unknown) => {
      throw new Error('failed to create volume mounted files', { cause });
    });
  }
  await identities?.issue({ order, work, sandbox }, signal).catch((cause: unknown) => {
    throw new Error(`failed to create instance identity credentials: ${causeOf(cause)}`, { cause });
  });
  return sandbox;
}

async function fetchDependencies(creation: Creation, signal: AbortSignal): Promise<SandboxSpec['mounts']> {
  const { work, transfers, log } = creation;
  // Diego's are shared, and do not count towards a limit. An app's are copied for each container.
  const options = { maxBytes: work.isRaw ? undefined : work.diskBytes, isRaw: work.isRaw, signal, mustCache: true };
  const settled = await Promise.allSettled(
    work.dependencies.map(async (dependency) => {
      const say = (line: string): void => log.say(dependency.logSource || work.source, line);
      const fetched = await fetchNamed(dependency.name, dependency, say, (source) => transfers.fetch(source, options));
      creation.hold(fetched);
      return { folder: fetched.folder, to: dependency.to };
    }),
  );
  return settled.map((each) => {
    if (each.status === 'rejected') throw new Error('failed to download cached artifacts', { cause: each.reason });
    return each.value;
  });
}
