import { type Command, Option } from 'commander';
import { PRIVILEGES } from '../../api/identity-names.js';
import { parseLifetime } from '../identity/lifetime.js';
import type { CreateOptions } from '../identity/create-credentials.js';
import type { TokenOptions } from '../identity/create-token.js';
import type { ClientTraits } from '../contexts/choose.js';
import { clientCommand } from '../options.js';
import type { TargetOptions } from '../target.js';

const HOUR_MS = 60 * 60_000;
/** `skep dev` has none to manage. */
const IDENTITIES: ClientTraits = { prefersServer: true };

const ttl = (defaultMs: number, inWords: string): Option =>
  new Option('--ttl <duration>', 'how long until it expires').argParser(parseLifetime).default(defaultMs, inWords);

const add = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function register(program: Command): void {
  const token = program.command('token').description('let machines join the cluster');
  clientCommand(token, 'create', 'print the command with which a machine joins', IDENTITIES)
    .addOption(new Option('--role <role>', 'what may join with it').choices(['cell', 'router']).default('cell'))
    .addOption(ttl(HOUR_MS, '1h'))
    .option('--json', 'print JSON')
    .action(async (options: TokenOptions) => (await import('../identity/create-token.js')).printJoinCommand(options));

  const credentials = program.command('credentials').description('say who may use the cluster');
  clientCommand(credentials, 'create <name>', 'make credentials for a person or a program', IDENTITIES)
    .addOption(
      new Option('--role <role>', 'what they may do').choices(['admin', 'reader', 'deployer']).default('reader'),
    )
    .option('--app <name>', "a deployer's app, or a pattern such as 'shop-*' (repeatable)", add)
    .option('--host <name>', "the only hosts for its routes, such as '*.example.com' (repeatable)", add)
    .option('--port <range>', 'the only TCP ports for its routes, such as 9000-9099 (repeatable)', add)
    .option('--tag <name>', 'let it use cells with this tag or taint (repeatable)', add)
    .option('--allow <what>', `let it use more: ${PRIVILEGES.join(', ')} (repeatable)`, add)
    .addOption(ttl(365 * 24 * HOUR_MS, '365d'))
    .option('--out <file>', 'write them to a new file, for --credentials (default: print them)')
    .option('--one-line', 'print them as one line, for a CI system to keep in SKEP_CREDENTIALS')
    .option('--pem <folder>', "write them as ca.pem, cert.pem and key.pem, with an RSA key, for Diego's programs")
    .option('--serves <host>', 'with --pem, also let it be a server of this name, as a rep is (repeatable)', add)
    .action(async (name: string, options: CreateOptions) =>
      (await import('../identity/create-credentials.js')).makeCredentials(name, options),
    );
  clientCommand(credentials, 'list', 'list every identity and join token', { ...IDENTITIES, changes: 'nothing' })
    .option('--json', 'print JSON')
    .action(async (options: TargetOptions & { json?: boolean }) =>
      (await import('../identity/manage-credentials.js')).showCredentials(options),
    );
  clientCommand(credentials, 'revoke <name>', 'revoke NAME or ROLE/NAME, and end its connections', IDENTITIES)
    .option('-y, --yes', 'do not ask first')
    .action(async (name: string, options: TargetOptions & { yes?: boolean }) =>
      (await import('../identity/manage-credentials.js')).revoke(name, options),
    );
}
