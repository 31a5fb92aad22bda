// Every key that Compose has: translated elsewhere, skipped as harmless, or refused with what to do instead.
import { nearest } from '../manifest/names.js';
import type { Findings } from './findings.js';
import { entriesOf, flagAt, isEntries, itemsOf, type Node, nodeAt, textAt, textOf } from './nodes.js';

/** Says why a value cannot work. If it says nothing, the key is skipped. */
type Objection = (node: Node, parent: Node, key: string) => string | false | undefined;

interface Keys {
  readonly read: string;
  readonly skipped?: string;
  readonly refused?: Record<string, Objection>;
  readonly sections?: Record<string, Keys>;
}

const OUTSIDE = 'Remove it, or run this service outside skep';
const isEmpty = ({ value }: Node): boolean =>
  typeof value === 'string' ? value === '' : [...value!.keys()].length === 0;
const always =
  (cause: string): Objection =>
  (node) =>
    !isEmpty(node) && cause;
const ifTrue =
  (cause: string): Objection =>
  (_, parent, key) =>
    flagAt(parent, key) && cause;
const unless =
  (usual: RegExp, cause: string): Objection =>
  (node) =>
    !usual.test(textOf(node)) && cause;

const NO_DEVICES = always(`a container gets none of the machine's devices. ${OUTSIDE}`);
const NO_HOOKS = always(
  'skep runs no hooks. Move the command into the entrypoint, or into a service that others wait to see completed',
);
const OWN_NAMESPACE = unless(
  /^(private|shareable|)$/,
  `each container has namespaces of its own, and cannot join others. ${OUTSIDE}`,
);

/** Those that a container has, and those that programs ask for and do without. */
const HARMLESS_CAPABILITIES =
  /^(CAP_)?(CHOWN|DAC_OVERRIDE|FOWNER|FSETID|KILL|SETGID|SETUID|SETPCAP|NET_BIND_SERVICE|SYS_CHROOT|AUDIT_WRITE|DAC_READ_SEARCH|IPC_LOCK|MKNOD|NET_RAW|SETFCAP|SYS_NICE|SYS_PTRACE|SYS_RESOURCE)$/i;

const capabilities: Objection = (node) => {
  const lacking = itemsOf(node)
    .map(textOf)
    .filter((name) => !HARMLESS_CAPABILITIES.test(name));
  return (
    lacking.length > 0 &&
    `skep gives no container ${lacking.join(' or ')}. If the service works without, remove it; if not, run it outside skep`
  );
};

const BUILD: Keys = {
  read: 'context dockerfile target args secrets',
  skipped:
    'cache_from cache_to extra_hosts isolation labels network no_cache no_cache_filter platforms provenance pull sbom shm_size tags ulimits',
  refused: {
    dockerfile_inline: always('skep builds only from a file. Save the text as a Dockerfile in the context'),
    additional_contexts: always(
      'a build has one context. Choose one that holds all its files, or use stages of one Dockerfile',
    ),
    ssh: always('a build runs on a cell, away from your SSH agent. Give it a key or a token under "secrets"'),
    privileged: ifTrue('a build is confined like a container. Build the image elsewhere, and name it under "image"'),
    entitlements: always('a build is confined like a container. Build the image elsewhere, and name it under "image"'),
  },
};

const DEPLOY: Keys = {
  read: 'replicas',
  skipped: 'mode endpoint_mode labels placement rollback_config update_config',
  sections: {
    restart_policy: { read: 'condition max_attempts', skipped: 'delay window' },
    resources: {
      read: '',
      sections: {
        limits: { read: 'cpus memory', skipped: 'pids' },
        reservations: { read: '', skipped: 'cpus memory generic_resources', refused: { devices: NO_DEVICES } },
      },
    },
  },
};

const SERVICE: Keys = {
  read: `command configs container_name cpus depends_on dns dns_opt dns_search entrypoint env_file environment expose
    extends extra_hosts hostname image links mem_limit network_mode networks ports profiles restart scale secrets shm_size
    stop_grace_period stop_signal tmpfs user volumes working_dir`,
  skipped: `annotations attach blkio_config cap_drop cgroup_parent cpu_count cpu_percent cpu_period cpu_quota cpu_rt_period
    cpu_rt_runtime cpu_shares cpuset develop domainname group_add init isolation label_file labels logging mac_address
    mem_reservation mem_swappiness memswap_limit oom_kill_disable oom_score_adj pids_limit pull_policy pull_refresh_after
    read_only security_opt stdin_open storage_opt tty ulimits userns_mode`,
  refused: {
    cap_add: capabilities,
    privileged: ifTrue(`an app's containers are never privileged. ${OUTSIDE}`),
    ...{ devices: NO_DEVICES, device_cgroup_rules: NO_DEVICES, gpus: NO_DEVICES },
    ...{ pid: OWN_NAMESPACE, uts: OWN_NAMESPACE, cgroup: OWN_NAMESPACE },
    ipc: unless(
      /^(private|shareable|)$/,
      'a container shares no memory with others. Remove it; for a larger /dev/shm, give "shm_size"',
    ),
    ...{ pre_start: NO_HOOKS, post_start: NO_HOOKS, pre_stop: NO_HOOKS },
    runtime: unless(/^(runc|crun|io\.containerd\.runc\.v2|)$/, `skep runs containers only with runc. ${OUTSIDE}`),
    platform: unless(/^(linux|$)/i, `skep runs only Linux containers. ${OUTSIDE}`),
    credential_spec: always(`skep runs only Linux containers. ${OUTSIDE}`),
    sysctls: (node) =>
      [...entriesOf(node).keys()].some((name) => /forward|src_valid_mark/.test(name)) &&
      `a container cannot route packets. ${OUTSIDE}`,
    use_api_socket: ifTrue(`a cell has no Docker to talk to. ${OUTSIDE}`),
    volumes_from: always(
      'a volume belongs to one service. List the mounts that this one needs under its own "volumes"',
    ),
    external_links: always(
      'skep knows no containers outside it. Call a service of another app as SERVICE.APP.internal',
    ),
    provider: always('skep runs no Compose providers. Run the service from an "image"'),
    models: always('skep has no model runner. Run a model server as a service with an "image"'),
  },
  sections: {
    build: BUILD,
    deploy: DEPLOY,
    healthcheck: { read: 'test interval timeout retries start_period disable', skipped: 'start_interval' },
  },
};

const TOP: Keys = { read: 'name include services volumes secrets configs networks', skipped: 'version models' };

const wordsIn = (text = ''): string[] => text.split(/\s+/).filter(Boolean);

function checkKeys(parent: Node, keys: Keys, findings: Findings, prefix = ''): void {
  const { refused = {}, sections = {} } = keys;
  const [read, skipped] = [wordsIn(keys.read), wordsIn(keys.skipped)];
  const known = [...read, ...skipped, ...Object.keys(refused), ...Object.keys(sections)];
  for (const [key, node] of entriesOf(parent)) {
    if (key.startsWith('x-') || read.includes(key)) continue;
    if (!known.includes(key)) {
      const { name, close } = nearest(key, known)!;
      findings.fault(
        node,
        `Compose has no such key${close ? `; did you mean "${name}"?` : '. A key of skep.yaml goes under "x-skep"'}`,
      );
    } else if (node.value === null) continue;
    else if (sections[key]) findings.attempt(() => checkKeys(node, sections[key]!, findings, `${prefix}${key}.`));
    else {
      const cause = findings.attempt(() => refused[key]?.(node, parent, key));
      if (cause) findings.fault(node, cause);
      else findings.skipped.add(prefix + key);
    }
  }
}

export function checkTopLevel(root: Node, findings: Findings): void {
  const isFirstFormat =
    !nodeAt(root, 'services') &&
    [...entriesOf(root).values()].some(
      (node) => isEntries(node.value) && (node.value.has('build') || textAt(node, 'image')),
    );
  if (isFirstFormat)
    findings.fault(root, 'the services stand at the top level, as before 2016; move them under "services:"');
  else checkKeys(root, TOP, findings);
}

export function checkService(service: Node, findings: Findings): void {
  checkKeys(service, SERVICE, findings);
}
