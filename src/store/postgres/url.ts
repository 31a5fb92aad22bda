// A database URL, read as libpq reads it. It is not a URL of the web: it may name several hosts, and `+` and `#` are text.
import { unescape } from 'node:querystring';

/** By libpq's names. `host`, `hostaddr` and `port` are lists with commas. */
export type Parameters = Readonly<Record<string, string | undefined>>;

const PARTS = new RegExp(
  [
    '^postgres(?:ql)?://',
    '(?:(?<account>[^:/?@]*(?::[^/@]*)?(?:@[^/?@]*)*)@)?',
    '(?<hosts>[^/?]*)',
    '(?:/(?<dbname>[^?]*))?',
    '(?:\\?(?<query>.*))?$',
  ].join(''),
  's',
);

const VARIABLES: Readonly<Record<string, string>> = {
  application_name: 'PGAPPNAME',
  channel_binding: 'PGCHANNELBINDING',
  connect_timeout: 'PGCONNECT_TIMEOUT',
  dbname: 'PGDATABASE',
  host: 'PGHOST',
  hostaddr: 'PGHOSTADDR',
  options: 'PGOPTIONS',
  passfile: 'PGPASSFILE',
  password: 'PGPASSWORD',
  port: 'PGPORT',
  sslcert: 'PGSSLCERT',
  sslcrl: 'PGSSLCRL',
  sslkey: 'PGSSLKEY',
  sslmode: 'PGSSLMODE',
  sslnegotiation: 'PGSSLNEGOTIATION',
  sslrootcert: 'PGSSLROOTCERT',
  user: 'PGUSER',
};

/** libpq knows only `ssl=true`. The others are node-postgres's, which the first release took. */
const MODE_OF_SSL: Readonly<Record<string, string>> = {
  true: 'require',
  1: 'require',
  'no-verify': 'no-verify',
  0: 'disable',
};

type Pair = [name: string, value: string];

function splitAt(separator: string, text: string): Pair {
  const at = text.indexOf(separator);
  return at < 0 ? [text, ''] : [text.slice(0, at), text.slice(at + 1)];
}

function hostAndPort(text: string): Pair {
  const [, ipv6, port = ''] = /^\[(.*)\](?::(.*))?$/.exec(text) ?? [];
  return ipv6 === undefined ? splitAt(':', text) : [ipv6, port];
}

function queryPair(text: string): Pair {
  const [name, value] = splitAt('=', text);
  if (name === 'ssl' && Object.hasOwn(MODE_OF_SSL, value)) return ['sslmode', MODE_OF_SSL[value]!];
  // Encoded as a form, as the first release took it. PostgreSQL would refuse it with the `+`.
  return [name, name === 'options' && value.startsWith('-c+') ? value.replaceAll('+', ' ') : value];
}

/** What the URL leaves out or empty comes from the environment. */
export function parametersOf(url: string, env: NodeJS.ProcessEnv): Parameters {
  const { account = '', hosts = '', dbname = '', query = '' } = PARTS.exec(url)?.groups ?? {};
  const [user, password] = splitAt(':', account);
  const addresses = hosts.split(',').map(hostAndPort);
  const [host, port] = [addresses.map(([host]) => host).join(), addresses.map(([, port]) => port).join()];
  const written = [...Object.entries({ user, password, host, port, dbname }), ...query.split('&').map(queryPair)];
  const pairs = [
    ...Object.entries(VARIABLES).map(([name, variable]): Pair => [name, env[variable] ?? '']),
    ...written.map(([name, value]): Pair => [unescape(name), unescape(value)]),
  ];
  return Object.fromEntries(pairs.filter(([, value]) => value !== ''));
}

export interface Host {
  /** A name, an address, or the folder of a Unix socket. */
  readonly name: string;
  /** Where to connect, if not to `name`. */
  readonly address?: string;
  readonly port: number;
}

export const isSocket = ({ name, address }: Host): boolean => !address && name.startsWith('/');

/** Where distributions put the socket, which is libpq's default, and then the first release's. */
const DEFAULT_HOSTS = ['/var/run/postgresql', 'localhost'];

export function hostsIn({ host, hostaddr, port = '', service }: Parameters): Host[] {
  if (service && !host && !hostaddr) throw new Error('skep reads no service file: write the host in the URL');
  const [names, addresses, ports] = [host?.split(','), hostaddr?.split(','), port.split(',')];
  const count = (names ?? addresses)?.length ?? 1;
  if (addresses && addresses.length !== count) throw new Error('give one hostaddr for each host');
  if (ports.length > 1 && ports.length !== count) throw new Error('give one port, or one for each host');
  return Array.from({ length: count }).flatMap((_, at) => {
    const port = Number((ports[at] ?? ports[0]) || 5432);
    // It is not repeated: after a password with a bare `/`, this is the start of that password.
    if (!Number.isInteger(port) || port < 1 || port > 65_535)
      throw new Error('a port is not a number from 1 to 65535. In a password, write / as %2F.');
    const address = addresses?.[at] || undefined;
    const name = names?.[at] || address;
    return (name ? [name] : DEFAULT_HOSTS).map((name) => ({ name, address, port }));
  });
}
