import type { Command } from 'commander';
import { clientCommand, READS } from '../options.js';
import { resolveTarget, type TargetOptions } from '../target.js';

type Flags = TargetOptions & { detach?: boolean; json?: boolean; yes?: boolean };

export function register(program: Command): void {
  const secret = program.command('secret').description("set, list and remove apps' secrets");

  clientCommand(secret, 'set', 'set a secret from stdin, and deploy the services and jobs that use it')
    .argument('<app/name>', 'the secret, such as shop/api_key')
    .option('--detach', 'return without waiting for the deploy')
    .showHelpAfterError('(give the value on stdin, which keeps it out of your history)')
    .action(async (name: string, options: Flags) =>
      (await import('../apps/secrets.js')).setSecret(resolveTarget(options), name, options),
    );

  clientCommand(secret, 'import', 'set a secret for each variable of a .env file, in one deploy')
    .argument('<app>', "the app's name")
    .argument('<file>', 'the .env file, or - to read stdin')
    .option('--detach', 'return without waiting for the deploy')
    .action(async (app: string, file: string, options: Flags) =>
      (await import('../apps/secret-import.js')).importFile(resolveTarget(options), app, file, options),
    );

  clientCommand(secret, 'list', 'list secrets, without their values', READS)
    .argument('[app]', "list only this app's secrets")
    .option('--json', 'print JSON')
    .action(async (app: string | undefined, options: Flags) =>
      (await import('../apps/secrets.js')).listSecrets(resolveTarget(options), app, options),
    );

  clientCommand(secret, 'remove', 'remove a secret that its app does not use')
    .argument('<app/name>', 'the secret, such as shop/api_key')
    .option('-y, --yes', 'do not ask for confirmation')
    .action(async (name: string, options: Flags) =>
      (await import('../apps/secrets.js')).removeSecret(resolveTarget(options), name, options),
    );

  clientCommand(
    program,
    'local-ca',
    'print the certificate of the CA that signs the certificates of local HTTPS routes',
    READS,
  ).action(async (options: Flags) => (await import('../apps/certificates.js')).printLocalCa(resolveTarget(options)));
}
