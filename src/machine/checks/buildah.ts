import {
  BUILDAH_FOR_HERE_DOCUMENTS,
  findBuildah,
  isOlder,
  NEWER_BUILDAH,
  OLDEST_BUILDAH,
  versionOfBuildah,
} from '../../cell/builds/buildah.js';
import { type Finding, ok, warning } from './finding.js';

/** Never a failure, since a cell without buildah lacks only this feature. */
export async function checkBuildah(chosen: string | undefined): Promise<Finding> {
  const program = findBuildah(chosen);
  const version = program && (await versionOfBuildah(program).catch(() => undefined));
  if (!version) {
    const fix = 'sudo apt-get install --no-install-recommends buildah, and restart the cell';
    return warning('builds', 'building a Dockerfile needs buildah', fix);
  }
  const needs = (what: string, oldest: string): Finding =>
    warning('builds', `${what} needs buildah ${oldest}, and this is ${version}`, NEWER_BUILDAH);
  if (isOlder(version, OLDEST_BUILDAH)) return needs('building a Dockerfile', OLDEST_BUILDAH);
  if (isOlder(version, BUILDAH_FOR_HERE_DOCUMENTS))
    return needs('most Dockerfiles build, but one with here-documents (RUN <<EOF)', BUILDAH_FOR_HERE_DOCUMENTS);
  return ok('builds', `buildah ${version}`);
}
