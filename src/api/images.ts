// The server asks a cell what the name of an image stands for, since cells are what can reach the registries.
import * as z from 'zod';

/** Opens a stream on a cell's link, which the cell answers with an `imageAnswer` as JSON. */
export const imageRequest = z.object({
  kind: z.literal('image'),
  rootFs: z.string(),
  imageUsername: z.string(),
  imagePassword: z.string(),
  /** For whom the registry is asked. The cell then lets it start that digest without asking again. */
  app: z.string(),
  patienceMs: z.int().positive(),
});
export type ImageRequest = z.infer<typeof imageRequest>;

export const imageFacts = z.object({
  digest: z.string().regex(/^sha256:[0-9a-f]{64}$/),
  /** The folders that it declares with `VOLUME`. */
  volumes: z.array(z.string().max(4096)).max(100),
  /** Its working directory. */
  folder: z.string().max(4096),
  hasHealthCheck: z.boolean(),
});
export type ImageFacts = z.infer<typeof imageFacts>;

export const imageAnswer = z.union([
  imageFacts,
  z.object({
    fault: z.string(),
    /** If the registry is down: what it last told this cell under the same name and credentials. */
    last: imageFacts.optional(),
  }),
]);
export type ImageAnswer = z.infer<typeof imageAnswer>;

/** The image of a service or job in one revision. */
export const imageStatus = z.object({
  name: z.string(),
  /** As the manifest has it. */
  image: z.string(),
  /** Absent until it has been looked up. Work without one runs by its tag. */
  digest: z.string().optional(),
  /** The folders that it declares with `VOLUME`, if it has any. */
  volumes: z.array(z.string()).optional(),
  warnings: z.array(z.string()),
});
export type ImageStatus = z.infer<typeof imageStatus>;

export function shortDigest(digest: string): string {
  return digest.slice(0, 'sha256:'.length + 12);
}
