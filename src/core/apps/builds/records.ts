// What is stored about builds. One lasts for as long as a kept revision uses it.
import * as z from 'zod';
import { buildPhase, buildResult } from '../../../api/builds.js';
import { pairs } from '../../../manifest/manifest.js';
import type { State } from '../../state/state.js';
import { Table } from '../../state/table.js';
import { revisionKey } from '../records.js';

const storedBuild = z.object({
  id: z.string(),
  app: z.string(),
  /** Equal for work that can share it. It may hold secrets. */
  inputs: z.string(),
  phase: buildPhase,
  createdAt: z.string(),
  endedAt: z.string().optional(),
  /** How often it was begun since it was last asked for. */
  attempts: z.int(),
  /** Of its last attempt. */
  run: z.string().optional(),
  cellId: z.string().optional(),
  /** While it is `storing`: what the server is copying from that cell. */
  draft: buildResult.optional(),
  /** It stays while a lost result is built again, and if that fails, since a cell may yet come back with it. */
  result: buildResult.optional(),
  reason: z.string().optional(),
  lastLines: z.array(z.string()).optional(),
});
export type Build = Readonly<z.infer<typeof storedBuild>>;

/** By id. */
export const builds = new Table<Build>('app-build', storedBuild);

export function isUnfinished({ phase }: Build): boolean {
  return phase === 'queued' || phase === 'building' || phase === 'storing';
}

export const buildsOfApp = builds.index(({ app }) => app);
export const buildsInPhase = builds.index(({ phase }) => phase);

/** `uses` has the id of a build for the name of each service and job that has one. */
const revisionUses = z.object({ app: z.string(), revision: z.int(), uses: pairs.readonly() });
export type RevisionUses = Readonly<z.infer<typeof revisionUses>>;

/** Under the revision's key. */
export const buildUses = new Table<RevisionUses>('app-build-uses', revisionUses);

const usesByApp = buildUses.index(({ app }) => app);

export function usesOf(state: State, app: string, revision: number | undefined): RevisionUses['uses'] {
  return buildUses.get(state, revisionKey(app, revision ?? 0))?.uses ?? [];
}

export function buildIn(state: State, uses: RevisionUses['uses'], name: string): Build | undefined {
  return builds.get(state, uses.find(([user]) => user === name)?.[1] ?? '');
}

export function namesIn(uses: RevisionUses['uses'], id: string): string[] {
  return uses.filter(([, used]) => used === id).map(([name]) => name);
}

/** The newest kept revision that uses the build. */
export function lastUserOf(state: State, { id, app }: Build): RevisionUses | undefined {
  const users = [...usesByApp(state, app).values()].filter(({ uses }) => namesIn(uses, id).length > 0);
  return users.sort((a, b) => a.revision - b.revision).at(-1);
}
