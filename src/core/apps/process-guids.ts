// An app's process guid names its owner, so that an instance can be traced even after its desired LRP is gone.
import type { Owner } from '../../manifest/workloads.js';

const PROCESS_GUID = /^(.+)__([a-z0-9].*)__r(\d+)-[0-9a-z]+$/;

/** The time sets it apart from the LRPs of an earlier app of this name, whose instances may linger on a lost cell. */
export function processGuidFor({ app, name, revision }: Owner, nowNs: bigint): string {
  return `${app}__${name}__r${revision}-${nowNs.toString(36)}`;
}

export function ownerOf(processGuid: string): Owner | undefined {
  // Several controllers ask this of every change, and the pattern is slow to fail.
  if (!processGuid.includes('__')) return undefined;
  const [, app, name, revision] = PROCESS_GUID.exec(processGuid) ?? [];
  return app === undefined ? undefined : { app, name: name!, revision: Number(revision) };
}
