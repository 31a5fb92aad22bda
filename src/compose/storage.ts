// Volumes, copies and folders in memory. They are translated for all services together, since two may share one.
import { posix } from 'node:path';
import { quote } from '../manifest/faults.js';
import { type ClusterFacts, type Purpose, purposeOf, volumeNameFor } from './binds.js';
import { type Context, type Draft, type Fields, nameFor } from './draft.js';
import { type Mount, mountsOf } from './mounts.js';
import { entriesOf, itemsOf, type Node, nodeAt, refuse, textAt, textOf, textsIn } from './nodes.js';
import { isWithin, relativePath } from './paths.js';
import { replicasOf } from './process.js';
import { isExternal } from './secrets.js';
import { sizeOf } from './units.js';

interface Use extends Mount {
  readonly draft: Draft;
  /** Of a bind mount. */
  readonly purpose?: Purpose;
}

export interface Storage {
  /** The folders on this machine whose place a volume takes, which no upload should hold. */
  readonly dataFolders: string[];
  /** The services that get a copy of a folder which they may write to. The cluster may know that it holds data. */
  readonly mayHoldData: Set<Draft>;
}

/** An anonymous volume here only shields the folder from a bind mount. A real one would hide later images' content. */
const MADE_BY_BUILDS = /\/(node_modules|\.venv|\.next|\.nuxt|__pycache__)$/;

function addTmpfs(draft: Draft, path: string, size: string | undefined, node: Node): void {
  // Every container has this one.
  if (path === '/dev/shm') draft.set('shm_size', size ?? '1GB', node);
  else draft.add('tmpfs', size ? { path, size } : path, node);
}

export function translateTmpfs(draft: Draft): void {
  const entries = itemsOf(draft.at('tmpfs')).map(
    (node) => [posix.resolve('/', textOf(node).split(':')[0]!), node] as const,
  );
  for (const [path, node] of new Map(entries))
    addTmpfs(draft, path, sizeOf(node, /[:,]size=(\d+[a-z]*)(,|$)/i.exec(textOf(node))?.[1] ?? ''), node);
}

function addVolume({ draft, node, target }: Use, name: string): void {
  if (draft.isJob) {
    refuse(
      node,
      `${draft.written} runs as a job, which keeps no volume. Remove the line, or do its work in the entrypoint of the service that has the volume`,
    );
  }
  if (replicasOf(draft) > 1)
    refuse(
      node,
      `a service with a volume has one instance, and ${draft.written} has ${replicasOf(draft)} replicas. Remove the volume or the replicas`,
    );
  if (Object.hasOwn((draft.fields.volumes ?? {}) as Fields, name))
    refuse(node, `the service mounts the volume ${name} twice. Give each path a volume of its own`);
  draft.put('volumes', name, target, node);
}

function refuseSharing(use: Use, all: readonly Use[]): void {
  const isNested = (other: Use): boolean =>
    [use, other].every(({ purpose }) => purpose?.kind === 'data') &&
    (isWithin(other.source, use.source) || isWithin(use.source, other.source));
  const other = all.find(
    (one) => one.draft !== use.draft && one.type === use.type && (one.source === use.source || isNested(one)),
  );
  if (!other) return;
  refuse(
    use.node,
    `${other.draft.written} mounts ${other.written} too, and a volume belongs to one service. Keep it in one, and pass the data over the network or put it in the image`,
  );
}

function translateNamed(use: Use, all: readonly Use[], { project, findings }: Context): void {
  const definition = entriesOf(nodeAt(project.root, 'volumes')).get(use.source);
  if (!definition)
    refuse(use.node, `the top-level "volumes" has no ${quote(use.source)}. A folder of the project starts with "./"`);
  refuseSharing(use, all);
  const driver = nodeAt(definition, 'driver');
  const special = driver && textOf(driver) !== 'local' ? driver : nodeAt(definition, 'driver_opts');
  const device = special && special !== driver ? textAt(special, 'device') : undefined;
  if (device && /(^|,)r?bind(,|$)/.test(textAt(special, 'o') ?? ''))
    findings.warn(special!, `skep keeps the volume on its cell, and it does not get what is in ${device} now`);
  else if (special && textsIn(special).length > 0)
    refuse(
      special,
      'a volume is a plain folder on its cell, and skep has no drivers. Remove the line, and copy any data in',
    );
  if (isExternal(definition))
    findings.warn(definition, "skep makes a volume of its own for it, which starts without the data of Docker's");
  addVolume(use, nameFor(use.source));
}

function translateNameless(use: Use, all: readonly Use[], { findings }: Context): void {
  const { draft, target, node } = use;
  const say = (choice: string): void => void findings.choices.push(`${draft.name}: ${target} ${choice}`);
  const around = all
    .filter(
      (other) =>
        other.draft === draft && other !== use && isWithin(target, other.target) && other.purpose?.kind === 'copy',
    )
    .sort((a, b) => b.target.length - a.target.length)[0];
  if (around) {
    const mount = (draft.fields.mounts as Fields)[around.target] as string | { source: string; keep: string[] };
    const { source, keep } = typeof mount === 'string' ? { source: mount, keep: [] } : mount;
    draft.put('mounts', around.target, { source, keep: [...keep, posix.relative(around.target, target)] }, around.node);
    say("is reset to the image's content at each start");
  } else if (MADE_BY_BUILDS.test(target)) {
    say("is reset to the image's content at each start");
  } else if (draft.isJob || replicasOf(draft) > 1) {
    findings.warn(node, `${target} is not a volume, so what a container writes there is lost when it stops`);
  } else {
    const name = nameFor(`at-${nameFor(target).slice(-55)}`);
    addVolume(use, name);
    say(`becomes the volume ${name}`);
  }
}

/** Programs such as Laravel read the `.env` of a mounted folder by themselves. */
function lacksDotenv({ draft, source }: Use, { disk }: Context): boolean {
  return disk.kindOf(posix.join(source, '.env')) === 'file' && !draft.at('env_file');
}

function translateBind(use: Use, all: readonly Use[], storage: Storage, context: Context): void {
  const { draft, node, source, target, written, purpose, isReadOnly } = use;
  const { project, findings } = context;
  if (purpose?.kind === 'copy') {
    // Another service may keep the data that this one reads.
    if (all.some((other) => other.source === source && other.purpose?.kind === 'data')) refuseSharing(use, all);
    draft.put('mounts', target, relativePath(project.folder, source), node);
    const writes = isReadOnly ? '' : '. What the service writes there is lost when it restarts';
    findings.choices.push(`${draft.name}: ${written} ships as a copy at ${target}${writes}`);
    if (purpose.isFolder && lacksDotenv(use, context))
      findings.warn(
        node,
        `the copy lacks ${written.replace(/\/$/, '')}/.env, which skep never uploads. If the service reads that file, list it under "env_file"`,
      );
    if (purpose.isFolder && !isReadOnly && !draft.isJob) storage.mayHoldData.add(draft);
  } else if (purpose?.kind === 'data') {
    refuseSharing(use, all);
    const name = volumeNameFor(use, context);
    addVolume(use, name);
    storage.dataFolders.push(source);
    findings.choices.push(`${draft.name}: ${written} becomes the volume ${name} at ${target}, since ${purpose.reason}`);
    if (purpose.leavesData)
      findings.warn(
        node,
        `the volume ${name} does not get what is in ${written} now. If that is not data but files to ship, add ":ro"`,
      );
  } else findings.skipped.add(`the mount of ${written} (set TZ instead)`);
}

export function translateStorage(
  drafts: readonly Draft[],
  known: ReadonlyMap<string, ClusterFacts>,
  context: Context,
): Storage {
  const { findings } = context;
  const all = drafts.flatMap((draft): Use[] => {
    const taken = findings.attempt(() => [
      ...textsIn(draft.at('x-skep', 'volumes')),
      ...entriesOf(draft.at('x-skep', 'mounts')).keys(),
    ]);
    const mounts = (findings.attempt(() => mountsOf(draft, context)) ?? []).filter(
      ({ target }) => !taken?.includes(target),
    );
    const useOf = (mount: Mount): Use => ({
      ...mount,
      draft,
      purpose: mount.type === 'bind' ? purposeOf(mount, draft, known.get(draft.name), context) : undefined,
    });
    return mounts.flatMap((mount) => findings.attempt(() => useOf(mount)) ?? []);
  });
  const storage: Storage = { dataFolders: [], mayHoldData: new Set() };
  // A nameless volume may lie inside a copy.
  for (const use of all.toSorted((a, b) => Number(b.type === 'bind') - Number(a.type === 'bind'))) {
    findings.attempt(() => {
      if (use.type === 'bind') translateBind(use, all, storage, context);
      else if (use.type === 'tmpfs')
        addTmpfs(use.draft, use.target, sizeOf(nodeAt(use.node, 'tmpfs', 'size')), use.node);
      else if (use.source === '') translateNameless(use, all, context);
      else translateNamed(use, all, context);
    });
  }
  return storage;
}
