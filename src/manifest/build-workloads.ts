// The task that builds a spec once.
import { BUILDER_ROOT_FS, DOCKERFILE_BUILD } from '../model/conventions.js';
import { create, type Message, type MessageInit } from '../model/messages.js';
import { archivedAs } from './build.js';
import { PACK_IN_CONTAINER, PACK_ON_HOST } from './build-scripts.js';
import type { Spec } from './manifest.js';
import { containerOf, downloadOfSource, isPlain, LOG_SOURCES, type Owner, policyOf, run } from './workloads.js';

const DEFAULT_TIMEOUT_MS = 30 * 60_000;
/** So that a build on a busy cell takes little from the services there. */
const CPU_WEIGHT = 20;
const MAX_PIDS = 8192;

/** All that decides what a build makes. Stored builds are found by it, so a new key may be added only when it is set. */
export function inputsOf({ buildOnce, artifact, image, stack, user, workdir }: Spec): unknown[] {
  const { dockerfile, target, run: command, args = [] } = buildOnce!;
  return command ? [artifact, args, command, image, stack, user, workdir] : [artifact, args, dockerfile, target];
}

export interface BuildPlan {
  readonly id: string;
  readonly cellId?: string;
  /** The settings `images.mirror` and `images.registry`. */
  readonly mirror?: string;
  readonly registry?: string;
}

function actionOf(spec: Spec): MessageInit<'Action'> {
  const { run: command } = spec.buildOnce!;
  if (!command) return run({ ...spec, user: 'root' }, [DOCKERFILE_BUILD], LOG_SOURCES.build);
  const pack = run(spec, isPlain(spec) ? PACK_ON_HOST : PACK_IN_CONTAINER, LOG_SOURCES.build);
  return { serialAction: { actions: [downloadOfSource(spec), run(spec, command, LOG_SOURCES.build), pack] } };
}

export function buildTaskOf(spec: Spec, owner: Owner, plan: BuildPlan): Message<'TaskDefinition'> {
  const { dockerfile, target, args = [], secrets = [], memoryMb, timeoutMs, egress = spec.egress } = spec.buildOnce!;
  const { id, cellId, mirror, registry } = plan;
  const isImage = dockerfile !== undefined;
  const { labels, tolerate } = spec.placement ?? {};
  const limit = { timeoutMs: BigInt(timeoutMs ?? DEFAULT_TIMEOUT_MS), logSource: LOG_SOURCES.build };
  const source = downloadOfSource(spec).downloadAction!.from;
  const named = { args: Object.fromEntries(args), secrets: Object.fromEntries(secrets) };
  return create('TaskDefinition', {
    ...containerOf({ ...spec, egress, memoryMb, diskMb: undefined }, owner, isImage ? [] : [...args, ...secrets]),
    ...(isImage && { rootFs: BUILDER_ROOT_FS }),
    ...(!isPlain(spec) && { cpuWeight: CPU_WEIGHT, maxPids: MAX_PIDS }),
    logSource: LOG_SOURCES.build,
    action: { timeoutAction: { action: actionOf(spec), ...limit } },
    policy: {
      owner,
      workdir: isImage ? undefined : policyOf(spec, owner).workdir,
      placement: { labels, tolerate, cellId },
      waitForRoom: true,
      // Nothing of a cancelled build is worth a wait.
      stopTimeoutMs: 1000,
      build: id,
      dockerfile: isImage ? { path: archivedAs(dockerfile), target, source, mirror, registry, ...named } : undefined,
    },
  });
}
