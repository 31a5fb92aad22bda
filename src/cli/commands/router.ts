import { isIP } from 'node:net';
import { type Command, InvalidArgumentError } from 'commander';
import type { Address } from '../../platform/addresses.js';
import { daemonCommand, parseAddress } from '../daemons/flags.js';
import { addMembershipFlags } from '../daemons/membership-flags.js';
import type { RouterFlags } from '../daemons/router.js';
import { addTrafficFlags } from '../daemons/traffic-flags.js';
import { flag } from '../options.js';

function parseInternalAddress(text: string): string {
  if (isIP(text) === 0 || /^[0.:]+$/.test(text)) {
    throw new InvalidArgumentError('Write the one IP address of this machine that services dial, such as 10.0.0.5.');
  }
  return text;
}

/** `:80` is that port on every address, of IPv4 and IPv6. */
const parsePublicAddress = (text: string): Address => parseAddress(text.replace(/^:(?=\d+$)/, '[::]:'));

export function register(program: Command): void {
  const router = addMembershipFlags(
    daemonCommand(program, 'router', 'send HTTP, WebSocket and TCP traffic to instances'),
  )
    .addOption(
      flag('--listen <host:port>', 'where HTTP is served; TCP routes use its host too')
        .argParser(parsePublicAddress)
        .default({ host: '127.0.0.1', port: 8080 }, '127.0.0.1:8080'),
    )
    .addOption(
      flag('--tls-listen <host:port>', 'where HTTPS is served (default: nowhere)').argParser(parsePublicAddress),
    )
    .addOption(
      flag(
        '--internal-address <ip>',
        'where services reach each other (default: the one that reaches the server)',
      ).argParser(parseInternalAddress),
    );
  addTrafficFlags(router).action(async (flags: RouterFlags) => (await import('../daemons/router.js')).runRouter(flags));
}
