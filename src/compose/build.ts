// A service's image: one that is pulled, or one that a cell builds.
import { posix } from 'node:path';
import { type Context, type Draft, literal } from './draft.js';
import { variablesIn } from './environment.js';
import { entriesOf, type Node, nodeAt, refuse, textAt } from './nodes.js';
import { relativePath, resolvePath } from './paths.js';
import { grantsIn, referenceTo, type Secrets } from './secrets.js';

const withTag = (image = ''): string => (/:[^/]*$/.test(image) ? image : `${image}:latest`);

/** Its own `build`, or that of the service which builds the image that it names. */
export function buildOf({ service }: Pick<Draft, 'service'>, { project }: Context): Node | undefined {
  const image = textAt(service, 'image');
  const buildsIt = ([name, other]: [string, Node]): boolean =>
    nodeAt(other, 'build') !== undefined &&
    withTag(textAt(other, 'image') ?? `${project.name}-${name}`) === withTag(image);
  const builder =
    nodeAt(service, 'build') || !image ? service : [...entriesOf(nodeAt(project.root, 'services'))].find(buildsIt)?.[1];
  return nodeAt(builder, 'build');
}

export function placesOf(build: Node, { disk, project }: Context): { folder: string; dockerfile: string } {
  const node = nodeAt(build, 'context');
  const written = textAt(node) ?? '.';
  if (/^[\w+-]+:\/\/|^git@|^github\.com\//.test(written))
    refuse(node!, 'skep builds only from a folder. Clone it, and name the folder');
  const folder = node ? resolvePath(disk, node, written) : build.at.folder || project.folder;
  const usual = ['Dockerfile', 'dockerfile'].find((name) => disk.namesIn(folder)?.includes(name));
  return { folder, dockerfile: posix.resolve(folder, textAt(build, 'dockerfile') ?? usual ?? 'Dockerfile') };
}

/** With each instruction on one line. */
function dockerfileOf(build: Node, context: Context): string {
  const opened = context.disk.read(placesOf(build, context).dockerfile);
  return 'content' in opened ? new TextDecoder().decode(opened.content).replace(/\\\r?\n/g, ' ') : '';
}

/** The folders that a Dockerfile declares with `VOLUME`. Those of the images that it starts from are not known. */
export function volumesIn(build: Node, context: Context): string[] {
  const text = dockerfileOf(build, context);
  return [...text.matchAll(/^[ \t]*VOLUME\s(.*)/gim)].flatMap(([, list]) => list!.match(/\/[^\s",\]]*/g) ?? []);
}

export function translateImage(draft: Draft, context: Context, secrets: Secrets): void {
  const { project, disk } = context;
  const build = buildOf(draft, context);
  if (!build) {
    const image = textAt(draft.service, 'image');
    if (!image && !draft.at('x-skep')) refuse(draft.service, 'needs an "image" or a "build"');
    return draft.set('image', image, draft.at('image'));
  }
  if (nodeAt(build, 'dockerfile_inline')) return;
  const { folder, dockerfile } = placesOf(build, context);
  const named = nodeAt(build, 'dockerfile') ?? build;
  if (disk.kindOf(folder) !== 'folder') refuse(nodeAt(build, 'context') ?? build, `there is no folder ${folder}`);
  if (!disk.kindOf(dockerfile)) refuse(named, `there is no file ${dockerfile}`);
  if (/^[ \t]*(COPY|ADD)(?=\s).*[\s"/]\.env"?,?\s+\S/im.test(dockerfileOf(build, context))) {
    context.findings.warn(
      build,
      'its Dockerfile copies .env, which skep never uploads. Remove that line, and give the service "env_file: .env"',
    );
  }

  const args = [...variablesIn(nodeAt(build, 'args'), project.lookUp)].flatMap(([name, value]) =>
    value === undefined ? [] : [[name, literal(value)] as const],
  );
  const mounted = grantsIn(nodeAt(build, 'secrets'), 'secrets', context).map(
    (grant) => [textAt(grant.node, 'target') ?? grant.source, referenceTo(grant, secrets, context)] as const,
  );
  draft.set('source', relativePath(project.folder, folder), nodeAt(build, 'context') ?? build);
  draft.set(
    'build',
    {
      dockerfile: posix.relative(folder, dockerfile),
      target: textAt(build, 'target'),
      args: args.length > 0 ? Object.fromEntries(args) : undefined,
      secrets: mounted.length > 0 ? Object.fromEntries(mounted) : undefined,
    },
    build,
  );
}
