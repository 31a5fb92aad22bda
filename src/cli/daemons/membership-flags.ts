import type { Command } from 'commander';
import type { Address } from '../../platform/addresses.js';
import { flag } from '../options.js';
import { type DaemonFlags, parseAddress, toggle } from './flags.js';

export interface MembershipFlags extends DaemonFlags {
  server?: string;
  joinToken?: string;
  metricsListen?: Address;
  membersOnly?: boolean;
}

export function addMembershipFlags(command: Command): Command {
  return command
    .addOption(flag('--server <url>', 'the server, or several with commas (default: those that it joined)'))
    .addOption(flag('--join-token <token>', 'from `skep token create`; needed only at the first start'))
    .addOption(toggle('--members-only', "mapped and private ports admit only the cluster's machines"))
    .addOption(
      flag('--metrics-listen <host:port>', 'where /metrics is served, to anyone (default: nowhere)').argParser(
        parseAddress,
      ),
    );
}
