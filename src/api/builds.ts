// A build's result is a few files, each named by its digest. The store holds only those digests.
import * as z from 'zod';
import { endpoint } from './endpoint.js';
import { ofApp } from './scope.js';

export const blobDigest = z.string().regex(/^sha256:[0-9a-f]{64}$/, 'must be sha256: and 64 digits of lower-case hex');
const buildId = z.string().regex(/^[\w-]{1,64}$/);
const app = z.string().min(1).max(255);

/** What the task of a build answers, as JSON. */
export const buildResult = z.object({
  /** Of an image's manifest, or of a folder's archive. */
  digest: blobDigest,
  /** Every file of it. An image in a registry has none. */
  blobs: z.array(blobDigest).max(200),
  bytes: z.int().nonnegative(),
  /** For an image in a registry: `HOST/REPOSITORY`. */
  repository: z.string().max(1000).optional(),
});
export type BuildResult = z.infer<typeof buildResult>;

export const buildPhase = z.enum(['queued', 'building', 'storing', 'done', 'failed', 'cancelled']);

export const buildStatus = z.object({
  id: z.string(),
  names: z.array(z.string()).describe('The services and jobs that share it.'),
  phase: buildPhase,
  createdAt: z.iso.datetime(),
  endedAt: z.iso.datetime().optional(),
  cellId: z.string().optional(),
  run: z.string().optional().describe('The run whose logs are its output.'),
  digest: z.string().optional(),
  bytes: z.int().optional(),
  repository: z.string().optional(),
  isRebuild: z.boolean().optional().describe('It is built again, since no copy of its result was left.'),
  reason: z.string().optional().describe('Why it waits, or why it failed.'),
  isUnplaced: z.boolean().optional().describe('It waits because no cell could run it.'),
  lastLines: z.array(z.string()).optional(),
});
export type BuildStatus = z.infer<typeof buildStatus>;

/** Opens a stream on a cell's link, which the cell answers with the file's bytes, or resets. */
export const blobRequest = z.object({ kind: z.literal('blob'), digest: blobDigest });

export const cancelBuilds = endpoint({
  method: 'POST',
  path: '/api/v1/apps/:app/builds/cancel',
  summary: "Stops an app's unfinished builds, which fails the deploy that waits for them.",
  roles: [],
  scope: ofApp,
  input: z.object({ app }),
  output: z.object({ cancelled: z.int() }),
});

const location = z.discriminatedUnion('state', [
  z.object({ state: z.literal('ready'), result: buildResult }),
  z.object({ state: z.literal('waiting'), what: z.string().describe('Completes "waiting for".') }),
  z.object({ state: z.literal('failed'), reason: z.string() }),
]);
export type BuildLocation = z.infer<typeof location>;

export const locateBuild = endpoint({
  method: 'POST',
  path: '/api/v1/builds/:build/locate',
  summary: 'Has the server get every file of a result: from a cell, or else by building it again.',
  roles: ['cell'],
  scope: 'cluster',
  input: z.object({ build: buildId }),
  output: location,
});

export const downloadBlob = endpoint({
  method: 'GET',
  path: '/api/v1/builds/:build/blobs/:digest',
  summary: "One file of a build's result.",
  roles: ['cell'],
  scope: 'cluster',
  input: z.object({ build: buildId, digest: blobDigest }),
  output: z.never(),
  responds: 'bytes',
});

export const findUnneededBuilds = endpoint({
  method: 'POST',
  path: '/api/v1/builds/unneeded',
  summary: 'Which of these builds no kept revision needs, so that a cell may delete their files.',
  roles: ['cell'],
  scope: 'cluster',
  input: z.object({ builds: z.array(buildId).max(10_000) }),
  output: z.object({ builds: z.array(buildId) }),
});
