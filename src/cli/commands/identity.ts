import { type Command, Option } from 'commander';
import { PRIVILEGES } from '../../api/identity-names.js';
import { parseLifetime } from '../identity/lifetime.js';
import type { CreateOptions } from '../identity/create-credentials.js';
import type { TokenOptions } from '../identity/create-token.js';
import type { ClientTraits } from '../contexts/choose.js';
import { clientCommand, repeatable } from '../options.js';
import type { TargetOptions } from '../target.js';

const HOUR_MS = 60 * 60_000;
/** `skep dev` has none to manage. */
const IDENTITIES: ClientTraits = { prefersServer: true };

const ttl = (defaultMs: number, inWords: string): Option =>
  new Option('--ttl <duration>', 'the time until it expires, such as 30m or 90d')
    .argParser(parseLifetime)
    .default(defaultMs, inWords);

const add = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function register(program: Command): void {
  const token = program.command('token').description('create the tokens with which machines join the cluster');
  clientCommand(token, 'create', 'create a join token, and print the command that joins a machine with it', IDENTITIES)
    .addOption(
      new Option('--role <role>', 'the kind of daemon that may join with the token')
        .choices(['cell', 'router'])
        .default('cell'),
    )
    .addOption(ttl(HOUR_MS, '1h'))
    .option('--json', 'print JSON')
    .action(async (options: TokenOptions) => (await import('../identity/create-token.js')).printJoinCommand(options));

  const credentials = program.command('credentials').description('manage the credentials of people and programs');
  clientCommand(credentials, 'create', 'create credentials for a person or a program', IDENTITIES)
    .argument('<name>', 'the name of the person or program')
    .addOption(
      new Option('--role <role>', 'the role of the credentials')
        .choices(['admin', 'reader', 'deployer'])
        .default('reader'),
    )
    .addOption(
      repeatable(
        new Option('--app <name>', 'let a deployer use this app, or the apps that match a pattern such as `shop-*`'),
        add,
      ),
    )
    .addOption(
      repeatable(new Option('--host <name>', "limit a deployer's routes to these hosts, such as `*.example.com`"), add),
    )
    .addOption(
      repeatable(new Option('--port <range>', "limit a deployer's TCP routes to these ports, such as 9000-9099"), add),
    )
    .addOption(repeatable(new Option('--tag <name>', 'let a deployer use cells with this tag or taint'), add))
    .addOption(
      repeatable(
        new Option('--allow <what>', `give a deployer one of these privileges: ${PRIVILEGES.join(', ')}`),
        add,
      ),
    )
    .addOption(ttl(365 * 24 * HOUR_MS, '365d'))
    .option('--out <file>', 'write the credentials to a new file, for use with --credentials (default: print them)')
    .option('--one-line', 'print the credentials as one line, for a CI system to keep in SKEP_CREDENTIALS')
    .option('--pem <folder>', "write ca.pem, cert.pem and key.pem (an RSA key) to this folder, for Diego's programs")
    .addOption(
      repeatable(
        new Option(
          '--serves <host>',
          'with --pem, make the certificate valid for a server of this name, as a rep needs',
        ),
        add,
      ),
    )
    .action(async (name: string, options: CreateOptions) =>
      (await import('../identity/create-credentials.js')).makeCredentials(name, options),
    );
  clientCommand(credentials, 'list', 'list every identity and join token', { ...IDENTITIES, changes: 'nothing' })
    .option('--json', 'print JSON')
    .action(async (options: TargetOptions & { json?: boolean }) =>
      (await import('../identity/manage-credentials.js')).showCredentials(options),
    );
  clientCommand(credentials, 'revoke', 'revoke an identity, and close its connections', IDENTITIES)
    .argument('<name>', 'NAME or ROLE/NAME, from `skep credentials list`')
    .option('-y, --yes', 'do not ask for confirmation')
    .action(async (name: string, options: TargetOptions & { yes?: boolean }) =>
      (await import('../identity/manage-credentials.js')).revoke(name, options),
    );
}
