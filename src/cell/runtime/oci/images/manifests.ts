import * as z from 'zod';
import type { ImageHealthCheck } from '../../image-settings.js';
import { digestOf, type ImageSource } from './registry.js';
import type { Call } from './registry-client.js';

/** Their names must fit in the options of one mount. */
const MAX_LAYERS = 127;
const ARCHITECTURES: Record<string, string> = { x64: 'amd64', ia32: '386', ppc64: 'ppc64le' };
/** This machine's, as images name it. */
export const ARCHITECTURE = ARCHITECTURES[process.arch] ?? process.arch;
const PLATFORM = `linux/${ARCHITECTURE}`;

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
const number = z.number().nullish();
/** Docker's addition to the OCI format. Times are in nanoseconds. */
const healthCheck = z.object({ Test: texts, Interval: number, Timeout: number, StartPeriod: number, Retries: number });
const configuration = platform.extend({
  config: z
    .object({
      User: text,
      WorkingDir: text,
      Env: texts,
      Entrypoint: texts,
      Cmd: texts,
      Shell: texts,
      StopSignal: text,
      Volumes: z.record(z.string(), z.unknown()).nullish(),
      Healthcheck: healthCheck.nullish(),
    })
    .nullish(),
  rootfs: z.object({ diff_ids: z.array(digest).nullish() }).nullish(),
});

export interface Image {
  /** Of the manifest or index that its name led to. */
  digest: string;
  repository: string;
  /** The lowest first. `diffId` is the digest of the archive once it is no longer compressed. */
  layers: { digest: string; size: number; diffId?: string }[];
  user: string;
  folder: string;
  env: string[];
  entrypoint: string[];
  /** Absent from what an earlier release kept, whose `entrypoint` ends with it. */
  command?: string[];
  stopSignal?: string;
  /** The folders in which it keeps data. */
  volumes?: string[];
  healthCheck?: ImageHealthCheck;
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

/** What is zero or left out has Docker's default. */
function healthCheckOf(
  { Test, Interval, Timeout, StartPeriod, Retries }: z.output<typeof healthCheck>,
  shell: string[],
): ImageHealthCheck | undefined {
  const [kind, ...words] = Test ?? [];
  if (words.length === 0 || (kind !== 'CMD' && kind !== 'CMD-SHELL')) return undefined;
  const ms = (ns: number | null | undefined, usual: number): number => (ns && ns > 0 ? Math.ceil(ns / 1e6) : usual);
  return {
    command: kind === 'CMD' ? words : [...shell, ...words],
    intervalMs: ms(Interval, 30_000),
    timeoutMs: ms(Timeout, 30_000),
    startPeriodMs: ms(StartPeriod, 0),
    failures: Retries && Retries > 0 ? Retries : 3,
  };
}

export async function describeImage(repository: ImageSource, version: string, call: Call): Promise<Image> {
  const top = await repository.document('manifests', version, call);
  const listed = parse(index, top).data;
  const { config, layers } = read(
    manifest,
    listed ? await repository.document('manifests', chooseFrom(listed), call) : top,
    'manifest',
  );
  const settings = read(configuration, await repository.document('blobs', config.digest, call), 'configuration');
  if (settings.os && settings.architecture && nameOf(settings) !== PLATFORM) {
    throw new Error(`it is built for ${nameOf(settings)}, and this cell is ${PLATFORM}`);
  }
  const diffIds = settings.rootfs?.diff_ids;
  if (diffIds && diffIds.length !== layers.length) {
    throw new Error(`its manifest lists ${layers.length} layers, and its configuration ${diffIds.length}`);
  }
  const { User, WorkingDir, Env, Entrypoint, Cmd, Shell, StopSignal, Volumes, Healthcheck } = settings.config ?? {};
  const folder = WorkingDir ? WorkingDir.replace(/^\/?/, '/') : '';
  return {
    digest: digestOf(top),
    repository: repository.name,
    layers: layers.map((layer, at) => ({ ...layer, diffId: diffIds?.[at] })),
    user: User ?? '',
    folder,
    env: Env ?? [],
    // Docker takes an entrypoint of one empty word for none.
    entrypoint: Entrypoint?.join('') ? Entrypoint : [],
    command: Cmd ?? [],
    stopSignal: StopSignal || undefined,
    volumes: Object.keys(Volumes ?? {}),
    healthCheck: healthCheckOf(Healthcheck ?? {}, Shell?.length ? Shell : ['/bin/sh', '-c']),
  };
}
