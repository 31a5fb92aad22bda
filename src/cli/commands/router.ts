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
    daemonCommand(program, 'router', 'run a router, which sends HTTP, WebSocket and TCP traffic to instances'),
  )
    .addOption(
      flag('--listen <host:port>', 'the address on which the router serves HTTP; TCP routes listen on the same host')
        .argParser(parsePublicAddress)
        .default({ host: '127.0.0.1', port: 8080 }, '127.0.0.1:8080'),
    )
    .addOption(
      flag('--tls-listen <host:port>', 'the address on which the router serves HTTPS (default: no HTTPS)').argParser(
        parsePublicAddress,
      ),
    )
    .addOption(
      flag(
        '--internal-address <ip>',
        'the address at which services reach each other through this router (default: chosen when the router joins)',
      ).argParser(parseInternalAddress),
    );
  addTrafficFlags(router).action(async (flags: RouterFlags) => (await import('../daemons/router.js')).runRouter(flags));
}
