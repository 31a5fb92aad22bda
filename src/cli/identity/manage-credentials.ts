import { listCredentials, revokeCredentials } from '../../api/identity.js';
import { confirm } from '../output/confirm.js';
import { printJson } from '../output/style.js';
import { formatTable } from '../output/table.js';
import type { TargetOptions } from '../target.js';
import { UsageError } from '../usage-error.js';
import { adminClient } from './admin-client.js';
import { describeRights } from './rights.js';

export async function showCredentials(options: TargetOptions & { json?: boolean }): Promise<void> {
  const { credentials } = await adminClient(options).call(listCredentials, {});
  if (options.json) return printJson(credentials);
  const hasRights = credentials.some(({ rights }) => rights);
  const rows = credentials.map(({ role, name, status, expiresAt, rights }) => [
    name,
    role,
    status,
    expiresAt,
    ...(hasRights ? [rights ? describeRights(rights) : ''] : []),
  ]);
  process.stdout.write(formatTable(['NAME', 'ROLE', 'STATUS', 'EXPIRES', ...(hasRights ? ['RIGHTS'] : [])], rows));
}

export async function revoke(wanted: string, options: TargetOptions & { yes?: boolean }): Promise<void> {
  const client = adminClient(options);
  const { credentials } = await client.call(listCredentials, {});
  const named = credentials.filter(({ role, name }) => wanted === name || wanted === `${role}/${name}`);
  const active = named.filter(({ status }) => status === 'active');
  if (active.length > 1) {
    const choices = active.map(({ role, name }) => `${role}/${name}`).join(' or ');
    throw new UsageError(`several identities are named ${wanted}: say ${choices}`);
  }
  const chosen = active[0] ?? named[0];
  if (!chosen) throw new Error(`no credentials are named ${wanted}: see \`skep credentials list\``);
  const { role, name } = chosen;
  await confirm(`Revoke the ${role} ${name}?`, options);
  await client.call(revokeCredentials, { role, name });
  process.stdout.write(`Revoked the ${role} ${name}.\n`);
}
