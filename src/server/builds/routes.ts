import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cancelBuilds, downloadBlob, findUnneededBuilds, locateBuild } from '../../api/builds.js';
import { cancelBuildsOf } from '../../core/apps/builds/phases.js';
import { builds } from '../../core/apps/builds/records.js';
import { isHeld } from '../../core/hold/hold.js';
import { askedBy } from '../../core/notes.js';
import { BlobFolder } from '../../platform/blob-folder.js';
import { serve, serveBytes } from '../http/endpoints.js';
import { HttpError, valueOf } from '../http/http-error.js';
import type { Route } from '../http/route.js';
import type { ServerParts } from '../parts.js';
import { BuildResults } from './results.js';

export function buildRoutes(parts: ServerParts, dataFolder: string | undefined): Route[] {
  const { engine } = parts;
  const folder = dataFolder === undefined ? join(tmpdir(), `skep-builds-${randomUUID()}`) : join(dataFolder, 'builds');
  const blobs = new BlobFolder(folder);
  const results = new BuildResults(parts, blobs);
  return [
    serve(cancelBuilds, async ({ app }, { identity }) => ({
      cancelled: valueOf(
        await engine.execute(askedBy(identity, (state, context) => cancelBuildsOf(state, app, context))),
      ),
    })),
    serve(locateBuild, ({ build }) => results.locate(build)),
    serveBytes(downloadBlob, async ({ build, digest }) => {
      const isOfBuild = await engine.read((state) => builds.get(state, build)?.result?.blobs.includes(digest));
      if (isOfBuild && blobs.has(digest)) return createReadStream(blobs.pathOf(digest));
      throw new HttpError(404, 'ResourceNotFound', `the server has no file ${digest} of that build`);
    }),
    // A store that went back in time may have forgotten builds that still run.
    serve(findUnneededBuilds, (held) =>
      engine.read((state) => ({ builds: isHeld(state) ? [] : held.builds.filter((id) => !builds.get(state, id)) })),
    ),
  ];
}
