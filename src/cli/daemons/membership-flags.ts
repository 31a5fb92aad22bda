import type { Command } from 'commander';
import type { Address } from '../../platform/addresses.js';
import { flag, withCommas } from '../options.js';
import { type DaemonFlags, parseAddress, toggle } from './flags.js';

export interface MembershipFlags extends DaemonFlags {
  server?: string;
  joinToken?: string;
  metricsListen?: Address;
  membersOnly?: boolean;
}

export function addMembershipFlags(command: Command): Command {
  return command
    .addOption(
      withCommas(
        flag('--server <url>', "the server's URL, or several with commas (default: the URLs saved on joining)"),
      ),
    )
    .addOption(flag('--join-token <token>', 'a token from `skep token create`; needed only at the first start'))
    .addOption(
      toggle(
        '--members-only',
        "let only the cluster's machines connect to instances' ports and routers' private ports",
      ),
    )
    .addOption(
      flag(
        '--metrics-listen <host:port>',
        'serve /metrics on this address, without authentication (default: off)',
      ).argParser(parseAddress),
    );
}
