import type { Command } from 'commander';
import { flag } from '../options.js';
import type { DaemonFlags } from './flags.js';

export interface MembershipFlags extends DaemonFlags {
  server?: string;
  joinToken?: string;
}

export function addMembershipFlags(command: Command): Command {
  return command
    .addOption(flag('--server <url>', 'the server, or several with commas (default: those that it joined)'))
    .addOption(flag('--join-token <token>', 'from `skep token create`; needed only at the first start'));
}
