import { isIP, isIPv4 } from 'node:net';
import { type Command, InvalidArgumentError } from 'commander';
import type { ContainerSettings } from '../../cell/runtime/oci/options.js';
import { withoutBrackets } from '../../platform/addresses.js';
import { flag, repeatable } from '../options.js';
import { parseDuration, parseList, parseName, toggle } from './flags.js';

function parseCount(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Write a whole number.');
  return Number(text);
}

function parsePort(text: string): number {
  if (!/^[1-9]\d*$/.test(text) || Number(text) > 65_535)
    throw new InvalidArgumentError('Write a port from 1 to 65535.');
  return Number(text);
}

function parseMebibytes(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Write a number of MiB with no unit, such as 8192.');
  return Number(text);
}

function parseHost(text: string): string {
  const host = withoutBrackets(text);
  if (isIP(host) || (/^[\w.-]{1,253}$/.test(host) && /[a-z]/i.test(host))) return host;
  throw new InvalidArgumentError('Write one IP address, such as 10.0.0.5, with no port, scheme or prefix length.');
}

function parseRegistry(text: string): string {
  if (!/^([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?$/i.test(text)) throw new InvalidArgumentError('Write HOST or HOST:PORT.');
  return text;
}

function parseSubnet(text: string): string {
  const [, address = ''] = /^(.*)\/([89]|1\d|2[0-8])$/.exec(text) ?? [];
  if (!isIPv4(address)) throw new InvalidArgumentError('Write an IPv4 block from /8 to /28, such as 10.213.0.0/16.');
  return text;
}

function parsePairs(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const pairs = parseList(text).map((item): [string, string] => {
    const at = item.indexOf('=');
    if (at < 1) throw new InvalidArgumentError('Write NAME=VALUE.');
    return [item.slice(0, at).trim(), item.slice(at + 1).trim()];
  });
  return { ...earlier, ...Object.fromEntries(pairs) };
}

export interface CellFlags extends ContainerSettings {
  id?: string;
  zone?: string;
  address?: string;
  label?: Record<string, string>;
  tag?: string[];
  memoryMb?: number;
  diskMb?: number;
  containers?: number;
  stack?: Record<string, string>;
  runAs?: string;
  agentSocket?: string;
  journal?: boolean;
  journalSocket?: string;
  transferCertFile?: string;
  transferKeyFile?: string;
  transferCaFile?: string;
  instanceCaFile?: string;
  instanceCaKeyFile?: string;
  instanceCertLifetime?: number;
}

export function addCellFlags(command: Command): Command {
  return command
    .addOption(
      flag('--id <id>', `the cell's name (default: ${command.name() === 'dev' ? 'dev' : 'the host name'})`).argParser(
        parseName,
      ),
    )
    .addOption(flag('--zone <zone>', "the cell's zone; the server spreads a service's instances over zones first"))
    .addOption(
      flag(
        '--address <ip>',
        "the address at which routers and other cells reach the cell's instances (default: chosen when the cell joins)",
      ).argParser(parseHost),
    )
    .addOption(repeatable(flag('--label <key=value>', 'give the cell this label, for placement.labels'), parsePairs))
    .addOption(
      repeatable(flag('--tag <tag>', 'reserve the cell for work that names this tag in placement.tags'), parseList),
    )
    .addOption(
      flag('--memory-mb <n>', "the memory that the cell offers, in MiB (default: the machine's memory)").argParser(
        parseMebibytes,
      ),
    )
    .addOption(
      flag(
        '--disk-mb <n>',
        "the disk space that the cell offers, in MiB (default: the size of the data folder's disk)",
      ).argParser(parseMebibytes),
    )
    .addOption(
      flag('--containers <n>', 'the most instances and tasks that the cell runs at once (default: 250)').argParser(
        parseCount,
      ),
    )
    .addOption(
      repeatable(
        flag(
          '--stack <name=host|folder>',
          'offer a stack: NAME=host for plain processes, or NAME=FOLDER for containers with that root',
        ),
        parsePairs,
      ),
    )
    .addOption(
      flag(
        '--run-as <user>',
        "the user for apps that name no user (default: nobody for a root `skep cell`, or else the cell's own user)",
      ),
    )
    .addOption(flag('--runc <program>', 'the OCI runtime (default: runc)'))
    .addOption(flag('--buildah <program>', 'the buildah program, which builds Dockerfiles (default: buildah)'))
    .addOption(
      flag(
        '--busybox <program>',
        'a static busybox program, which is the init process of containers (default: busybox)',
      ),
    )
    .addOption(toggle('--allow-privileged', "allow privileged containers, which have root's rights on the machine"))
    .addOption(
      flag(
        '--default-registry <host>',
        'the registry for image names that include no registry (default: Docker Hub)',
      ).argParser(parseRegistry),
    )
    .addOption(
      flag(
        '--docker-config <path>',
        "Docker's config.json or its folder; all work on the cell may pull images with its logins",
      ).default(process.env.DOCKER_CONFIG, '$DOCKER_CONFIG'),
    )
    .addOption(
      flag(
        '--container-subnet <cidr>',
        'the address range for containers outside the private network (default: 10.213.0.0/16)',
      ).argParser(parseSubnet),
    )
    .addOption(flag('--network-port <port>', "the private network's UDP port (default: 8889)").argParser(parsePort))
    .addOption(
      flag('--image-cache-mb <n>', 'the disk space for unpacked images, in MiB (default: 20480)').argParser(
        parseMebibytes,
      ),
    )
    .addOption(toggle('--journal', "also send the workloads' output to systemd's journal, with their labels"))
    .addOption(flag('--journal-socket <path>', 'the socket for --journal (default: /run/systemd/journal/socket)'))
    .addOption(
      flag(
        '--trusted-certs <folder>',
        "a folder of CA certificates to mount at a definition's trusted_system_certificates_path",
      ),
    )
    .addOption(
      flag('--transfer-cert-file <file>', 'the client certificate for the downloads and uploads of raw LRPs and tasks'),
    )
    .addOption(flag('--transfer-key-file <file>', 'the private key of --transfer-cert-file'))
    .addOption(flag('--transfer-ca-file <file>', 'CAs that downloads and uploads trust in addition to the public CAs'))
    .addOption(
      flag(
        '--instance-ca-file <file>',
        'the CA that signs an identity certificate for each container of a raw LRP or task',
      ),
    )
    .addOption(flag('--instance-ca-key-file <file>', 'the private key of --instance-ca-file'))
    .addOption(
      flag('--instance-cert-lifetime <duration>', 'the lifetime of each identity certificate (default: 24h)').argParser(
        parseDuration,
      ),
    )
    .addOption(
      toggle(
        '--diego-limits',
        'count the image and the init process towards the limits of raw LRPs and tasks, as Diego does',
      ),
    )
    .addOption(
      flag(
        '--agent-socket <path>',
        'the socket on which the cell serves the node Agent API (default: agent.sock in the data folder)',
      ),
    );
}
