import { type Fit, planApp } from '../../api/apps/apps.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { paint, print, printJson } from '../output/style.js';
import { count } from '../output/words.js';
import { askProviders, printProviderChanges, printResourceChanges } from '../resources/plan.js';
import { differing, printChanges } from './changes.js';
import { explainPlacement } from './explain.js';
import { imageWarner } from './images.js';
import { loadManifest, type LoadOptions } from './load-manifest.js';

export interface PlanOptions extends LoadOptions {
  pull?: boolean;
  json?: boolean;
}

const BUILD_ONCE = 'To build once for each revision, write "build: { run: COMMAND }" or "build: { dockerfile: FILE }".';

function describeMisfit({ name, needed, fitting, obstacle }: Fit): string {
  const part =
    needed === 1 ? 'would find no cell' : `would find cells for ${fitting} of ${count(needed, 'new instance')}`;
  return `${name} ${part}: ${explainPlacement(obstacle!)}`;
}

/** Throws if an apply would be refused, or would not fit. */
export async function plan(target: Target, path: string, { pull, json, ...options }: PlanOptions): Promise<void> {
  const client = new ApiClient(target);
  const { manifest, input, notes } = await loadManifest(path, options, client);
  for (const line of json ? [] : notes) print(line);
  const { changes: resources, providers } = await askProviders(client, manifest, input, { json, pull });
  const result = { ...(await client.call(planApp, { ...input, pull })), resources, providers };
  const isChanged =
    differing(result.changes).length + resources.length > 0 || providers !== undefined || result.builds !== undefined;
  if (json) printJson({ ...result, notes: notes.length > 0 ? notes.map((line) => line.trim()) : undefined });
  else if (!isChanged) print(`Nothing would change in ${result.app}`);
  else {
    print(`Plan for ${paint('bold', result.app)}${result.revision ? `, against revision ${result.revision}` : ''}`);
    printProviderChanges(providers ?? []);
    printResourceChanges(resources);
    printChanges(result.changes, { fields: true });
    for (const names of result.builds ?? [])
      print(`It would build ${names.join(', ')}${names.length > 1 ? ', once' : ''}.`);
  }
  for (const { name } of [...manifest.services, ...manifest.jobs].filter(({ spec }) => spec.build)) {
    process.stderr.write(`skep: hint: the build of ${name} runs before each start. ${BUILD_ONCE}\n`);
  }
  imageWarner()(result.images);
  const problems = [...result.obstacles, ...result.fit.filter(({ obstacle }) => obstacle).map(describeMisfit)];
  if (problems.length > 0) throw new Error(problems.join('\n'));
  if (isChanged && !json) print(`${paint('green', '✓')} It fits. Deploy it with: skep apply${pull ? ' --pull' : ''}`);
}
