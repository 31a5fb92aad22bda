import * as z from 'zod';
import { endpoint } from '../endpoint.js';
import type { Node } from './node.js';

const texts = z.record(z.string(), z.string());
/** A record on its own would drop this key in silence. */
const givenTexts = z.preprocess((value, context) => {
  if (Object.hasOwn(Object(value) as object, '__proto__')) context.addIssue('the key "__proto__" is invalid');
  return value;
}, texts);
const cell = z.string().min(1).max(255);

const node: z.ZodType<Node> = z.object({
  metadata: z.object({ name: z.string(), resourceVersion: z.string(), labels: texts, annotations: texts }),
  spec: z.object({
    taints: z.array(
      z.object({
        key: z.string(),
        value: z.string().optional(),
        effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
        timeAdded: z.string().optional(),
      }),
    ),
    unschedulable: z.boolean().optional(),
  }),
  status: z.object({ capacity: texts, allocatable: texts }),
});

/** `default`, `group.NAME` or `node.ID`, as the names of the ConfigMaps end on Kubernetes. */
const scope = z
  .string()
  .regex(/^(default|group\.[\w.-]{1,63}|node\.[\w.-]{1,255})$/, 'write default, group.NAME or node.ID');
const config = z.object({ scope, data: texts });
/** Without a scope, no configuration applies and the data is empty. */
const configInForce = z.object({ scope: scope.optional(), data: texts });
export type ConfigInForce = z.infer<typeof configInForce>;

export const getNode = endpoint({
  method: 'GET',
  path: '/api/v1/nodes/:cell',
  summary: "A cell's node, in the shape of a Kubernetes Node. A cell may read only its own.",
  roles: ['reader', 'cell'],
  scope: 'cluster',
  input: z.object({ cell }),
  output: node,
});

export const patchNode = endpoint({
  method: 'POST',
  path: '/api/v1/nodes/:cell/patch',
  summary: "Applies all of an RFC 6902 patch to a cell's node, or nothing. A cell may change only its own.",
  roles: ['cell'],
  scope: 'cluster',
  input: z.object({
    cell,
    patches: z.array(
      z.object({ op: z.enum(['add', 'remove', 'replace', 'test']), path: z.string(), value: z.unknown().optional() }),
    ),
  }),
  output: z.object({}),
});

export const updateNodeCapacity = endpoint({
  method: 'POST',
  path: '/api/v1/nodes/:cell/capacity',
  summary: 'Sets how much a cell has of the extended resources that are named. A cell may set only its own.',
  roles: ['cell'],
  scope: 'cluster',
  input: z.object({ cell, capacities: givenTexts }),
  output: z.object({}),
});

export const getConfigInForce = endpoint({
  method: 'GET',
  path: '/api/v1/nodes/:cell/config',
  summary: "The configuration that applies to a cell: its own, else its group's, else the default.",
  roles: ['reader', 'cell'],
  scope: 'cluster',
  input: z.object({ cell }),
  output: configInForce,
});

export const watchConfigInForce = endpoint({
  method: 'GET',
  path: '/api/v1/nodes/:cell/config/watch',
  summary: 'The configuration that applies to a cell once it has registered, and again at each change.',
  roles: ['reader', 'cell'],
  scope: 'cluster',
  input: z.object({ cell }),
  output: configInForce,
  responds: 'lines',
});

export const listNodeConfigs = endpoint({
  method: 'GET',
  path: '/api/v1/node-configs',
  summary: 'Every node configuration, or the one of a scope.',
  roles: ['reader'],
  scope: 'cluster',
  input: z.object({ scope: scope.optional() }),
  output: z.object({ configs: z.array(config) }),
});

export const setNodeConfig = endpoint({
  method: 'POST',
  path: '/api/v1/node-configs/:scope/set',
  summary: 'Sets keys of a configuration, which is made if need be. Its other keys stay.',
  roles: [],
  scope: 'cluster',
  input: z.object({ scope, data: givenTexts }),
  output: config,
});

export const removeNodeConfig = endpoint({
  method: 'POST',
  path: '/api/v1/node-configs/:scope/remove',
  summary: 'Removes keys of a configuration or, without `keys`, the configuration itself.',
  roles: [],
  scope: 'cluster',
  input: z.object({ scope, keys: z.array(z.string()).optional() }),
  output: z.object({}),
});
