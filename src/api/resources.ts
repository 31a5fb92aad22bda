// An app's resources: objects that Terraform providers make. No route here gives out an attribute that a provider set.
import * as z from 'zod';
import { endpoint } from './endpoint.js';

const app = z.string().min(1).max(255);

const resourceStatus = z.object({
  name: z.string(),
  type: z.string(),
  /** Absent if the provider's file name has none. */
  providerVersion: z.string().optional(),
  /**
   * `interrupted` lost its provider or server in mid-change, so more or less may exist than is recorded. `unwanted` has
   * left the manifest, and is deleted once nothing that runs uses it.
   */
  state: z.enum(['ready', 'creating', 'updating', 'replacing', 'deleting', 'unwanted', 'failed', 'interrupted']),
  since: z.iso.datetime(),
  /** Why it is `failed` or `interrupted`. */
  problem: z.string().optional(),
});
export type ResourceStatus = z.infer<typeof resourceStatus>;

export const listResources = endpoint({
  method: 'GET',
  path: '/api/v1/apps/:app/resources',
  summary: "An app's resources, by name. An app that does not exist has none.",
  roles: ['reader'],
  input: z.object({ app }),
  output: z.object({ resources: z.array(resourceStatus) }),
});
