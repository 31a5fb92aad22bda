// What turns one state of a folder tree into the next. A path is relative to the tree's root, which is ''. Paths and
// the targets of links hold one character for each byte, since a file name need not be UTF-8.
import * as z from 'zod';

const path = z.string().max(4096);
const count = z.int().nonnegative();

export const treeChange = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('remove'), path }),
  z.object({ kind: z.literal('folder'), path }),
  z.object({ kind: z.literal('fifo'), path }),
  z.object({ kind: z.literal('symlink'), path, target: path }),
  z.object({ kind: z.literal('hard-link'), path, to: path }),
  /** Makes the file if need be, and gives it that size. */
  z.object({ kind: z.literal('file'), path, size: count }),
  /** For the last `file`. The buffer is good only until the next change is asked for. */
  z.object({ kind: z.literal('data'), offset: count, data: z.instanceof(Buffer) }),
  z.object({ kind: z.literal('attributes'), path, uid: count, gid: count, mode: count, mtimeMs: z.number() }),
  /** `NAME=0xVALUE`, as `getfattr` prints it. These come only at the end of a last pass. */
  z.object({ kind: z.literal('xattr'), path, assignment: z.string().regex(/^[^#\n\r][^\n\r]*$/) }),
  /** Of a pass. */
  z.object({ kind: z.literal('end') }),
]);

export type TreeChange =
  | z.infer<typeof treeChange>
  /** Makes the file a reflink copy. It never comes from another machine. */
  | { kind: 'clone'; path: string; from: string };

export const bytesOf = (text: string): Buffer => Buffer.from(text, 'latin1');

/** For a message. */
export const shown = (path: string): string => bytesOf(path).toString() || '.';
