import type { RevisionStatus } from '../../../api/apps/status.js';
import type { ImageOptions } from '../images/pinning.js';
import type { Preparing, Revision, Values } from '../records.js';
import type { ResourceRequest } from '../resources/deploy.js';

export interface DeployRequest
  extends Partial<Pick<Preparing, 'restarts' | 'jobs'>>, Pick<RevisionStatus, 'by' | 'cause'> {
  readonly content: Revision;
  /** By reference. */
  readonly secrets: Values;
  readonly resources?: ResourceRequest;
  readonly images?: ImageOptions;
}
