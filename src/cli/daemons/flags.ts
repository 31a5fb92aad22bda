import { isIP, isIPv4 } from 'node:net';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ContainerSettings } from '../../cell/runtime/oci/options.js';
import { parseDurationMs } from '../../manifest/units.js';
import type { Address } from '../../platform/addresses.js';
import { checkFlags, checkVariables, OFF } from '../flag-slips.js';
import { needLinux } from '../linux.js';
import { flag, variableOf } from '../options.js';

export function parseAddress(text: string): Address {
  const [, bracketed, plain, port] = /^(?:\[([^\]]+)\]|([^:]*)):(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65_535)
    throw new InvalidArgumentError('Write HOST:PORT, such as 127.0.0.1:8889.');
  return { host: bracketed ?? (plain || '0.0.0.0'), port: Number(port) };
}

export function parseDuration(text: string): number {
  const ms = parseDurationMs(text);
  if (!ms) throw new InvalidArgumentError('Write a duration, such as 10s or 1m30s.');
  return ms;
}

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
  const host = text.replace(/^\[(.*)\]$/, '$1');
  if (isIP(host) || (/^[\w.-]{1,253}$/.test(host) && /[a-z]/i.test(host))) return host;
  throw new InvalidArgumentError('Write one IP address, such as 10.0.0.5, with no port, scheme or prefix length.');
}

export function parseName(text: string): string {
  if (!/^[\w.-]{1,255}$/.test(text)) throw new InvalidArgumentError('Use letters, digits, ".", "_" and "-".');
  return text;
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

/** A list is given by repeating its flag, or with commas, which is the only way in an environment variable. */
function parseList(text: string, earlier: string[] = []): string[] {
  return [
    ...earlier,
    ...text
      .split(',')
      .map((item) => item.trim())
      .filter((item) => item !== ''),
  ];
}

function parsePairs(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const pairs = parseList(text).map((item): [string, string] => {
    const at = item.indexOf('=');
    if (at < 1) throw new InvalidArgumentError('Write NAME=VALUE.');
    return [item.slice(0, at).trim(), item.slice(at + 1).trim()];
  });
  return { ...earlier, ...Object.fromEntries(pairs) };
}

export function listenFlag(): Option {
  const address: Address = { host: '127.0.0.1', port: 8889 };
  return flag('--listen <host:port>', 'where the API is served')
    .argParser(parseAddress)
    .default(address, '127.0.0.1:8889');
}

export function pluginDirFlag(): Option {
  return flag('--plugin-dir <folder>', 'Terraform providers and provisioners that apps may use; repeatable').argParser(
    parseList,
  );
}

/** A flag without a value. Commander would count its variable as set whatever it holds, `SKEP_INSECURE=false` too. */
export function toggle(flags: string, description: string): Option {
  const option = flag(flags, description);
  const written = process.env[variableOf(option)];
  return written !== undefined && OFF.test(written) ? new Option(flags, description) : option;
}

export interface DaemonFlags {
  dataDir?: string;
  insecure?: boolean;
}

export function daemonCommand(program: Command, name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .hook('preAction', () => needLinux(`skep ${name}`))
    .hook('preAction', checkFlags)
    .hook('preAction', checkVariables)
    .addOption(flag('--data-dir <folder>', `where its state is kept (default: ~/.local/state/skep/${name})`))
    .addOption(toggle('--insecure', 'no TLS and no identities; on loopback addresses only'));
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
    .addOption(flag('--id <id>', "the cell's name (default: the host name)").argParser(parseName))
    .addOption(flag('--zone <zone>', 'instances spread over zones first'))
    .addOption(
      flag('--address <ip>', 'where others reach its instances (default: the one that reaches the server)').argParser(
        parseHost,
      ),
    )
    .addOption(flag('--label <key=value>', 'a label of the cell; repeatable').argParser(parsePairs))
    .addOption(flag('--tag <tag>', 'reserves the cell for work that names this tag; repeatable').argParser(parseList))
    .addOption(flag('--memory-mb <n>', "memory to offer (default: the machine's)").argParser(parseMebibytes))
    .addOption(flag('--disk-mb <n>', "disk to offer (default: the data folder's)").argParser(parseMebibytes))
    .addOption(flag('--containers <n>', 'how many instances and tasks it holds at most').argParser(parseCount))
    .addOption(
      flag(
        '--stack <name=host|folder>',
        'offers a stack: plain processes, or containers with that root; repeatable',
      ).argParser(parsePairs),
    )
    .addOption(flag('--run-as <user>', 'the user that apps run as unless they name one'))
    .addOption(flag('--runc <program>', 'the OCI runtime (default: runc)'))
    .addOption(flag('--buildah <program>', 'the buildah that builds Dockerfiles (default: buildah)'))
    .addOption(flag('--busybox <program>', 'a static busybox, which is the init of containers (default: busybox)'))
    .addOption(toggle('--allow-privileged', "runs privileged containers, which have the machine's root"))
    .addOption(
      flag('--default-registry <host>', 'where images that name no registry come from (default: Docker Hub)').argParser(
        parseRegistry,
      ),
    )
    .addOption(
      flag('--docker-config <path>', "Docker's config.json, whose logins all work may pull with").default(
        process.env.DOCKER_CONFIG,
        '$DOCKER_CONFIG',
      ),
    )
    .addOption(
      flag(
        '--container-subnet <cidr>',
        'addresses of containers outside the private network (default: 10.213.0.0/16)',
      ).argParser(parseSubnet),
    )
    .addOption(flag('--network-port <port>', "the private network's UDP port (default: 8889)").argParser(parsePort))
    .addOption(flag('--image-cache-mb <n>', 'room for unpacked images (default: 20480)').argParser(parseMebibytes))
    .addOption(toggle('--journal', "hands the lines of workloads to systemd's journal too, with their labels"))
    .addOption(flag('--journal-socket <path>', "that journal's socket (default: /run/systemd/journal/socket)"))
    .addOption(flag('--trusted-certs <folder>', 'certificates for containers that ask for them'))
    .addOption(flag('--transfer-cert-file <file>', 'the client certificate for the downloads and uploads of raw work'))
    .addOption(flag('--transfer-key-file <file>', "that certificate's key"))
    .addOption(flag('--transfer-ca-file <file>', 'CAs that those transfers trust besides the public ones'))
    .addOption(flag('--instance-ca-file <file>', 'the CA that signs an identity certificate for each raw container'))
    .addOption(flag('--instance-ca-key-file <file>', "that CA's key"))
    .addOption(
      flag('--instance-cert-lifetime <duration>', 'how long each lasts (default: 24h)').argParser(parseDuration),
    )
    .addOption(
      toggle('--diego-limits', "counts the image and the init process towards raw work's limits, as Diego does"),
    )
    .addOption(
      flag(
        '--agent-socket <path>',
        'where tools on the machine reach the node Agent (default: agent.sock in the data folder)',
      ),
    );
}
