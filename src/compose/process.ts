// What a service runs, and within which limits.
import { type Context, type Draft, literal } from './draft.js';
import { countAt, refuse, textAt } from './nodes.js';
import { durationMsOf, formatDuration, sizeOf } from './units.js';
import { wordsOf } from './words.js';

/** For `on-failure` without a number. Docker would go on for ever, and a deploy must end. */
const DEFAULT_RETRIES = 5;
/** In a service's name. */
const RUNS_ONCE = /migrat|seed|setup|(^|[_-])(init|create|prestart|bootstrap)/;

export function translateCommand(draft: Draft, { findings }: Context): void {
  const [entrypointNode, commandNode] = [draft.at('entrypoint'), draft.at('command')];
  const [entrypoint, command = []] = [entrypointNode, commandNode].map(
    (node) => node && wordsOf(node, findings).map(literal),
  );
  if (!entrypoint) return draft.set('args', command.length > 0 ? command : undefined, commandNode);
  // An entrypoint of the file's also takes the image's command away.
  const words = [...(entrypoint.join('') === '' ? [] : entrypoint), ...command];
  if (words.length === 0) refuse(entrypointNode!, 'is empty, so the service needs a "command"');
  draft.set('command', words, entrypointNode);
}

export function translateSettings(draft: Draft): void {
  const { service } = draft;
  draft.set('workdir', textAt(service, 'working_dir'), draft.at('working_dir'));
  // Docker takes "${UID}:${GID}" with both unset for the image's user.
  draft.set(
    'user',
    textAt(service, 'user')
      ?.replace(/^:$|:$/, '')
      .replace(/^:/, '0:') || undefined,
    draft.at('user'),
  );
  const memory = draft.at('deploy', 'resources', 'limits', 'memory') ?? draft.at('mem_limit');
  draft.set('memory', sizeOf(memory), memory);
  const cpus = draft.at('deploy', 'resources', 'limits', 'cpus') ?? draft.at('cpus');
  const share = cpus && textAt(cpus);
  if (share && Number(share) !== 0) draft.set('cpus', Number(share) || share, cpus);
  draft.set('shm_size', sizeOf(draft.at('shm_size')), draft.at('shm_size'));

  const [signal, graceMs] = [textAt(service, 'stop_signal'), durationMsOf(draft.at('stop_grace_period'))];
  const numbered: Record<string, string> = { 1: 'SIGHUP', 2: 'SIGINT', 3: 'SIGQUIT', 9: 'SIGKILL', 15: 'SIGTERM' };
  if (signal)
    draft.put('stop', 'signal', /^\d+$/.test(signal) ? (numbered[signal] ?? signal) : signal, draft.at('stop_signal')!);
  if (graceMs !== undefined) draft.put('stop', 'timeout', formatDuration(graceMs), draft.at('stop_grace_period')!);
}

export function replicasOf({ service }: Draft): number {
  return countAt(service, 'deploy', 'replicas') ?? countAt(service, 'scale') ?? 1;
}

export function translateLifetime(draft: Draft, { findings }: Context): void {
  const policy = draft.at('deploy', 'restart_policy');
  const node = policy ?? draft.at('restart');
  const written = policy ? (textAt(policy, 'condition') ?? 'any') : textAt(node);
  const [, kind, attempts] =
    /^(no|none|false|always|any|unless-stopped|on-failure)(?::(\d+))?$/.exec(written ?? 'no') ?? [];
  if (!kind) refuse(node!, 'must be "no", always, unless-stopped or on-failure');
  const restarts = !['no', 'none', 'false'].includes(kind);
  if (draft.isJob) {
    const retries = Number(attempts ?? countAt(policy, 'max_attempts') ?? 0) || DEFAULT_RETRIES;
    return draft.set('retries', restarts ? Math.min(retries, 100) : undefined, node);
  }
  const replicas = replicasOf(draft);
  if (replicas !== 1) draft.set('instances', replicas, draft.at('deploy', 'replicas') ?? draft.at('scale'));
  const serves = draft.at('ports') ?? draft.at('expose') ?? draft.at('healthcheck');
  if ((written ?? RUNS_ONCE.test(draft.name)) && (!restarts || kind === 'on-failure') && !serves) {
    findings.choices.push(
      `${draft.name}: is a service, which skep starts again whenever it ends. To run it once in each deploy, add x-skep: { on_deploy: true }`,
    );
  }
}
