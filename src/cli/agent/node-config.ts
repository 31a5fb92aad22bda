import { checkConfigKey, type ConfigData } from '../../api/nodes/config.js';
import { getConfigInForce, listNodeConfigs, removeNodeConfig, setNodeConfig } from '../../api/nodes/endpoints.js';
import { checkValue } from '../../api/nodes/names.js';
import { ApiClient } from '../../client/api-client.js';
import { messageOf } from '../../platform/errors.js';
import { confirm } from '../output/confirm.js';
import { printJson } from '../output/style.js';
import { formatTable } from '../output/table.js';
import { resolveTarget, type TargetOptions } from '../target.js';
import { UsageError } from '../usage-error.js';

export interface NodeConfigFlags extends TargetOptions {
  node?: string;
  group?: string;
  default?: boolean;
  json?: boolean;
  yes?: boolean;
}

function asUsage(check: () => void): void {
  try {
    check();
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

function scopeOf({ node, group, default: isDefault }: NodeConfigFlags): string | undefined {
  if (node !== undefined) {
    if (!/^[\w.-]{1,255}$/.test(node)) throw new UsageError(`--node takes a cell's id, not "${node}"`);
    return `node.${node}`;
  }
  if (group === undefined) return isDefault ? 'default' : undefined;
  if (group === '') throw new UsageError('--group takes a name; cells without a group get --default');
  asUsage(() => checkValue('the group name', group));
  return `group.${group}`;
}

function requiredScopeOf(flags: NodeConfigFlags): string {
  const scope = scopeOf(flags);
  if (!scope) throw new UsageError('say which configuration: --node ID, --group NAME or --default');
  return scope;
}

function parsePair(pair: string): [string, string] {
  const at = pair.indexOf('=');
  if (at < 1) throw new UsageError(`write KEY=VALUE, not "${pair}"`);
  asUsage(() => checkConfigKey(pair.slice(0, at)));
  return [pair.slice(0, at), pair.slice(at + 1)];
}

/** A value that would break its line, or steer the terminal, is shown as JSON. */
function linesOf(data: ConfigData): string[] {
  const shown = (value: string): string => (/\p{Cc}/u.test(value) ? JSON.stringify(value) : value);
  return Object.keys(data)
    .sort()
    .map((key) => `${key}=${shown(data[key]!)}`);
}

export async function setConfig(pairs: string[], flags: NodeConfigFlags): Promise<void> {
  const input = { scope: requiredScopeOf(flags), data: Object.fromEntries(pairs.map(parsePair)) };
  const { scope, data } = await new ApiClient(resolveTarget(flags)).call(setNodeConfig, input);
  process.stdout.write(`${scope} now has ${Object.keys(data).sort().join(', ') || 'no keys'}\n`);
}

async function showAll(client: ApiClient, { json }: NodeConfigFlags): Promise<void> {
  const { configs } = await client.call(listNodeConfigs, {});
  if (json) return printJson(configs);
  if (configs.length === 0)
    return void process.stderr.write('No configuration is set. Add one with `skep node-config set`.\n');
  const rows = configs.flatMap(({ scope, data }) => {
    const lines = linesOf(data);
    return (lines.length > 0 ? lines : ['(empty)']).map((line) => [scope, line]);
  });
  process.stdout.write(formatTable(['SCOPE', 'SETTING'], rows));
}

export async function showConfig(flags: NodeConfigFlags): Promise<void> {
  const scope = scopeOf(flags);
  const client = new ApiClient(resolveTarget(flags));
  if (!scope) return showAll(client, flags);
  const { node } = flags;
  const config = node
    ? await client.call(getConfigInForce, { cell: node })
    : (await client.call(listNodeConfigs, { scope })).configs[0];
  if (!config) throw new Error(`there is no configuration ${scope}`);
  if (flags.json) return printJson(config);
  if (config.scope !== scope)
    process.stderr.write(`${node} has no configuration of its own, and gets ${config.scope ?? 'none'}.\n`);
  for (const line of linesOf(config.data)) process.stdout.write(`${line}\n`);
}

export async function removeConfig(keys: string[], flags: NodeConfigFlags): Promise<void> {
  const scope = requiredScopeOf(flags);
  const what = keys.length > 0 ? `${keys.join(', ')} from ${scope}` : `the configuration ${scope}`;
  await confirm(`Remove ${what}?`, flags);
  await new ApiClient(resolveTarget(flags)).call(removeNodeConfig, { scope, keys: keys.length > 0 ? keys : undefined });
  process.stdout.write(`removed ${what}\n`);
}
