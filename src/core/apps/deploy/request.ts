import type { RevisionStatus } from '../../../api/apps/status.js';
import type { Deploy, Revision, Values } from '../records.js';
import type { ResourceRequest } from '../resources/deploy.js';

export interface DeployRequest
  extends Pick<Deploy, 'restarts' | 'skipsJobs' | 'repeats'>, Pick<RevisionStatus, 'by' | 'cause'> {
  readonly content: Revision;
  /** By reference. */
  readonly secrets: Values;
  readonly resources?: ResourceRequest;
}
