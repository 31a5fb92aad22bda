import { createToken } from '../../api/identity.js';
import type { MemberRole } from '../../api/identity-names.js';
import { printJson } from '../output/style.js';
import { shellWord } from '../output/words.js';
import type { TargetOptions } from '../target.js';
import { adminClient, isLoopbackUrl, urlsToShare } from './admin-client.js';

export interface TokenOptions extends TargetOptions {
  role: MemberRole;
  ttl: number;
  json?: boolean;
}

export async function printJoinCommand({ role, ttl, json, ...options }: TokenOptions): Promise<void> {
  const client = adminClient(options);
  const made = await client.call(createToken, { role, lifetimeMs: ttl });
  const servers = urlsToShare(made.servers, client);
  const words = ['skep', role, '--server', servers.join(','), '--join-token', made.token];
  const command = [...words, ...(role === 'cell' ? ['--stack', 'host=host'] : [])].map(shellWord).join(' ');
  if (json) return printJson({ ...made, role, servers, command });
  process.stderr.write(`Run this on each machine that is to be a ${role}, before ${made.expiresAt}:\n`);
  process.stdout.write(`${command}\n`);
  if (servers.every(isLoopbackUrl)) {
    process.stderr.write('The server is on loopback. For other machines, start it with --listen 0.0.0.0:8889.\n');
  }
}
