import { getApp } from '../../api/apps/apps.js';
import { forgetResource, listResources, type ResourceStatus } from '../../api/resources.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { confirm } from '../output/confirm.js';
import { print, printable, printJson } from '../output/style.js';
import { formatTable } from '../output/table.js';
import { parseSubject } from '../subject.js';
import { UsageError } from '../usage-error.js';

export function printResources(resources: readonly ResourceStatus[]): void {
  const rows = resources.map(({ name, type, providerVersion, state, protected: isProtected }) => [
    name,
    type,
    providerVersion ?? '-',
    isProtected ? `${state}, protected` : state,
  ]);
  process.stdout.write(formatTable(['RESOURCE', 'TYPE', 'PROVIDER', 'STATE'], rows));
  for (const { name, problem } of resources) if (problem) print(`${name}: ${printable(problem)}`);
}

export async function list(target: Target, app: string, { json }: { json?: boolean }): Promise<void> {
  const client = new ApiClient(target);
  const { resources } = await client.call(listResources, { app });
  // Resources that could not be deleted outlive their app, so only without any is a missing app an error.
  if (resources.length === 0) await client.call(getApp, { app, instances: 0 });
  if (json) return printJson(resources);
  if (resources.length === 0) return print(`${app} has no resources`);
  printResources(resources);
}

export async function forget(target: Target, subject: string, options: { yes?: boolean }): Promise<void> {
  const { app, name } = parseSubject(subject);
  if (name === undefined)
    throw new UsageError(`name a resource, as in ${app}/NAME; skep resources list ${app} shows them`);
  await confirm(`Forget ${subject}, and leave the object itself as it is?`, options);
  await new ApiClient(target).call(forgetResource, { app, name });
  print(`Forgot ${subject}`);
}
