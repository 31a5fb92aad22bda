// What a bind mount is for. A cell is another machine, so the mount becomes a copy of the files, or a volume.
import { posix } from 'node:path';
import { buildOf, placesOf, volumesIn } from './build.js';
import { type Context, type Draft, nameFor } from './draft.js';
import type { Mount } from './mounts.js';
import { refuse, textAt } from './nodes.js';
import { isWithin } from './paths.js';

/** What only a cluster can tell about a service. */
export interface ClusterFacts {
  /** The folders that its image declares with `VOLUME`. Absent if the image could not be looked up. */
  readonly imageVolumes?: readonly string[];
  /** The names of the volumes that it has now. */
  readonly liveVolumes: readonly string[];
}

export type Purpose =
  | { readonly kind: 'copy'; readonly isFolder: boolean }
  /** `reason` completes "since …". `leavesData` if the folder on this machine has, or may have, something in it. */
  | { readonly kind: 'data'; readonly reason: string; readonly leavesData: boolean }
  | { readonly kind: 'skipped' };

const TIME_ZONE = /^\/(etc\/(localtime|timezone)|usr\/share\/zoneinfo.*)$/;
const ENGINE_SOCKET = /(docker|podman|containerd)\.sock$/;
const MACHINE_ITSELF =
  /^\/($|(proc|sys|dev|run|boot|lib|lib64|var\/run|var\/lib\/docker|usr\/(src|lib|bin)|tmp\/\.X11-unix)(\/|$)|(etc|usr|var|var\/log|home)$)/;
const FILE_NAME =
  /\.(conf|cnf|cfg|config|ini|toml|ya?ml|json|xml|properties|env|sh|sql|js|py|php|html|pem|crt|key|txt|log|template|db|sqlite3?)$|\/(Caddyfile|passwd|group|hosts)$/;
const DATABASE_FILE = /\.(db|sqlite3?|rdb|aof)$|\/acme\.json$/;
const PLACEHOLDERS = new Set(['.gitkeep', '.keep', '.gitignore', '.DS_Store']);
/** These count even where no cluster is there to look the image up. */
const DATABASE_FOLDER =
  /^\/(var\/lib\/(postgresql(\/.*)?|mysql|mongodb|redis|rabbitmq(\/mnesia)?|clickhouse|cassandra|influxdb2?|grafana)|data\/(db|configdb)|usr\/share\/(elastic|open)search\/data|var\/opt\/mssql|bitnami\/\w+(\/data)?|prometheus)$/;
const KEEPS_DATA_IN_DATA = /(^|\/)(redis|valkey|minio|caddy|gitea|neo4j)(:|@|$)/;

/** By its source, since the target moves when an image keeps its data elsewhere. */
export function volumeNameFor({ source, written }: Mount, { project }: Context): string {
  const path = written.startsWith('~')
    ? written
    : isOfProject({ source, written }, project.folder)
      ? posix.relative(project.folder, source)
      : source;
  return nameFor(`dir-${nameFor(path).slice(-55)}`);
}

function isOfProject({ source, written }: Pick<Mount, 'source' | 'written'>, folder: string): boolean {
  return !/^[/~]/.test(written) || isWithin(source, folder);
}

function ofTheMachine(mount: Mount, { disk }: Context): Purpose {
  const { node, source, written, isReadOnly } = mount;
  if (TIME_ZONE.test(source)) return { kind: 'skipped' };
  if (MACHINE_ITSELF.test(source))
    refuse(
      node,
      `a container sees nothing of its machine, such as ${written}. Remove the line, or run this service outside skep`,
    );
  if (isReadOnly || FILE_NAME.test(source) || (disk.kindOf(source) ?? 'folder') !== 'folder') {
    refuse(
      node,
      `${written} is a path of one machine, and the service may run on any. Move it into the project, and name it as ./PATH`,
    );
  }
  return { kind: 'data', reason: 'it lies outside the project', leavesData: true };
}

/** Whether it is the project itself, or what some service is built from. */
function holdsCode({ source }: Mount, context: Context): boolean {
  const builds = [...context.project.services.values()].flatMap((service) => buildOf({ service }, context) ?? []);
  return [context.project.folder, ...builds.map((build) => placesOf(build, context).folder)].some((folder) =>
    isWithin(folder, source),
  );
}

function whyData(mount: Mount, draft: Draft, facts: ClusterFacts | undefined, context: Context): string | undefined {
  const { target } = mount;
  const build = buildOf(draft, context);
  const declared = build ? volumesIn(build, context) : facts?.imageVolumes;
  const isUsual =
    DATABASE_FOLDER.test(target) ||
    (!declared && target === '/data' && KEEPS_DATA_IN_DATA.test(textAt(draft.service, 'image') ?? ''));
  if (isUsual || declared?.some((path) => posix.resolve('/', path) === target)) return 'the image keeps its data there';
  // A folder that was empty at the first deploy fills as soon as someone runs the project under Docker.
  return facts?.liveVolumes.includes(volumeNameFor(mount, context)) ? 'the service has that volume already' : undefined;
}

export function purposeOf(mount: Mount, draft: Draft, facts: ClusterFacts | undefined, context: Context): Purpose {
  const { node, source, target, written, isReadOnly } = mount;
  const { disk, project } = context;
  if (ENGINE_SOCKET.test(source) || ENGINE_SOCKET.test(target)) {
    refuse(
      node,
      "a cell has no Docker, and so no socket of Docker's. Remove this service, or run it outside skep. For a proxy, x-skep: { routes } takes its place",
    );
  }
  if (!isOfProject(mount, project.folder)) return ofTheMachine(mount, context);
  const kind = disk.kindOf(source);
  if (kind === 'special') refuse(node, `${written} is neither a file nor a folder, so it cannot be shipped`);
  if (kind !== 'folder' && !isReadOnly && DATABASE_FILE.test(source)) {
    refuse(
      node,
      `what the service wrote to a copy of ${written} would be lost. Mount a volume at the folder that holds it, or add ":ro"`,
    );
  }
  if (kind === 'file') return { kind: 'copy', isFolder: false };
  if (!kind && FILE_NAME.test(source)) refuse(node, `there is no file ${source}`);
  if (!kind) return { kind: 'data', reason: 'the folder is missing', leavesData: false };
  const names = disk.namesIn(source);
  if (names?.every((name) => PLACEHOLDERS.has(name)))
    return { kind: 'data', reason: 'the folder is empty', leavesData: false };
  if (isReadOnly || holdsCode(mount, context)) return { kind: 'copy', isFolder: true };
  const reason = names ? whyData(mount, draft, facts, context) : 'the folder belongs to a container';
  return reason ? { kind: 'data', reason, leavesData: true } : { kind: 'copy', isFolder: true };
}
