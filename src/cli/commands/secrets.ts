import type { Command } from 'commander';
import { clientCommand, READS } from '../options.js';
import { resolveTarget, type TargetOptions } from '../target.js';

type Flags = TargetOptions & { detach?: boolean; json?: boolean; yes?: boolean };

export function register(program: Command): void {
  const secret = program.command('secret').description("set, list and remove apps' secrets");

  clientCommand(secret, 'set <app/name>', 'set a secret to what stdin holds, and deploy whatever uses it')
    .option('--detach', 'do not wait for that deploy')
    .showHelpAfterError('(give the value on stdin, which keeps it out of your history)')
    .action(async (name: string, options: Flags) =>
      (await import('../apps/secrets.js')).setSecret(resolveTarget(options), name, options),
    );

  clientCommand(
    secret,
    'import <app> <file>',
    'set a secret for each variable of a .env file (- is stdin), in one deploy',
  )
    .option('--detach', 'do not wait for that deploy')
    .action(async (app: string, file: string, options: Flags) =>
      (await import('../apps/secret-import.js')).importFile(resolveTarget(options), app, file, options),
    );

  clientCommand(secret, 'list [app]', 'list secrets, without their values', READS)
    .option('--json', 'print JSON')
    .action(async (app: string | undefined, options: Flags) =>
      (await import('../apps/secrets.js')).listSecrets(resolveTarget(options), app, options),
    );

  clientCommand(secret, 'remove <app/name>', 'remove a secret that its app does not use')
    .option('-y, --yes', 'do not ask first')
    .action(async (name: string, options: Flags) =>
      (await import('../apps/secrets.js')).removeSecret(resolveTarget(options), name, options),
    );

  clientCommand(program, 'local-ca', 'print the certificate of the CA that signs for local HTTPS routes', READS).action(
    async (options: Flags) => (await import('../apps/certificates.js')).printLocalCa(resolveTarget(options)),
  );
}
