import * as z from 'zod';
import { digestOf, type Repository } from './registry.js';

/** Their names must fit in the options of one mount. */
const MAX_LAYERS = 127;
const ARCHITECTURES: Record<string, string> = { x64: 'amd64', ia32: '386', ppc64: 'ppc64le' };
const PLATFORM = `linux/${ARCHITECTURES[process.arch] ?? process.arch}`;

const digest = z.string().regex(/^(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$/);
const platform = z.object({ os: z.string().optional(), architecture: z.string().optional() });
const index = z.object({
  manifests: z.array(z.object({ digest, platform: platform.extend({ variant: z.string().optional() }).optional() })),
});
const manifest = z.object({
  config: z.object({ digest }),
  layers: z
    .array(z.object({ digest, size: z.int().nonnegative() }))
    .min(1)
    .max(MAX_LAYERS),
});
const [text, texts] = [z.string().nullish(), z.array(z.string()).nullish()];
const configuration = platform.extend({
  config: z.object({ User: text, WorkingDir: text, Env: texts, Entrypoint: texts, Cmd: texts }).nullish(),
});

export interface Image {
  /** Of the manifest or index that its name led to. */
  digest: string;
  repository: string;
  /** The lowest first. */
  layers: { digest: string; size: number }[];
  user: string;
  folder: string;
  env: string[];
  /** With its command. */
  entrypoint: string[];
}

function parse<Schema extends z.ZodType>(schema: Schema, bytes: Buffer): z.ZodSafeParseResult<z.output<Schema>> {
  try {
    return schema.safeParse(JSON.parse(bytes.toString()));
  } catch (cause) {
    throw new Error('the registry sent something that is not JSON', { cause });
  }
}

function read<Schema extends z.ZodType>(schema: Schema, bytes: Buffer, what: string): z.output<Schema> {
  const { data, error } = parse(schema, bytes);
  if (error)
    throw new Error(`its ${what} cannot be used: ${error.issues[0]!.path.join('.')}: ${error.issues[0]!.message}`);
  return data;
}

function nameOf({ os, architecture }: z.output<typeof platform> = {}): string {
  return `${os}/${architecture}`;
}

/** Of several variants the plainest, which every such processor runs. */
function chooseFrom({ manifests }: z.output<typeof index>): string {
  const fitting = manifests.filter((entry) => !entry.platform || nameOf(entry.platform) === PLATFORM);
  const [chosen] = fitting.sort((a, b) => (a.platform?.variant ?? '').localeCompare(b.platform?.variant ?? ''));
  if (chosen) return chosen.digest;
  const others = [...new Set(manifests.map((entry) => nameOf(entry.platform)))].slice(0, 10);
  throw new Error(`it is built for ${others.join(', ') || 'nothing'}, and this cell is ${PLATFORM}`);
}

export async function describeImage(repository: Repository, version: string): Promise<Omit<Image, 'repository'>> {
  const top = await repository.document('manifests', version);
  const listed = parse(index, top).data;
  const { config, layers } = read(
    manifest,
    listed ? await repository.document('manifests', chooseFrom(listed)) : top,
    'manifest',
  );
  const settings = read(configuration, await repository.document('blobs', config.digest), 'configuration');
  if (settings.os && settings.architecture && nameOf(settings) !== PLATFORM) {
    throw new Error(`it is built for ${nameOf(settings)}, and this cell is ${PLATFORM}`);
  }
  const { User, WorkingDir, Env, Entrypoint, Cmd } = settings.config ?? {};
  const folder = WorkingDir ? WorkingDir.replace(/^\/?/, '/') : '';
  return {
    digest: digestOf(top),
    layers,
    user: User ?? '',
    folder,
    env: Env ?? [],
    entrypoint: [...(Entrypoint ?? []), ...(Cmd ?? [])],
  };
}
