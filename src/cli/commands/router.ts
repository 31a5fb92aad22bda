import { isIP } from 'node:net';
import { type Command, InvalidArgumentError } from 'commander';
import { daemonCommand, parseAddress } from '../daemons/flags.js';
import { addMembershipFlags } from '../daemons/membership-flags.js';
import type { RouterFlags } from '../daemons/router.js';
import { flag } from '../options.js';

function parseInternalAddress(text: string): string {
  if (isIP(text) === 0 || /^[0.:]+$/.test(text)) {
    throw new InvalidArgumentError('Write the one IP address of this machine that services dial, such as 10.0.0.5.');
  }
  return text;
}

export function register(program: Command): void {
  addMembershipFlags(daemonCommand(program, 'router', 'send HTTP, WebSocket and TCP traffic to instances'))
    .addOption(
      flag('--listen <host:port>', 'where HTTP is served; TCP routes use its host too')
        .argParser(parseAddress)
        .default({ host: '127.0.0.1', port: 8080 }, '127.0.0.1:8080'),
    )
    .addOption(flag('--tls-listen <host:port>', 'where HTTPS is served (default: nowhere)').argParser(parseAddress))
    .addOption(
      flag(
        '--internal-address <ip>',
        'where services reach each other (default: the one that reaches the server)',
      ).argParser(parseInternalAddress),
    )
    .action(async (flags: RouterFlags) => (await import('../daemons/router.js')).runRouter(flags));
}
