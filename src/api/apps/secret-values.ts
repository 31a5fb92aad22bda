import * as z from 'zod';
import { MAX_SECRET_BYTES } from '../../manifest/limits.js';
import { SECRET_NAME_PATTERN, SECRET_NAME_RULE } from '../../manifest/names.js';

export const secretName = z.string().regex(SECRET_NAME_PATTERN, `is not the name of a secret: ${SECRET_NAME_RULE}`);
export const secretValue = z
  .string()
  .refine((value) => new TextEncoder().encode(value).length <= MAX_SECRET_BYTES, 'may hold at most 64 KiB')
  .refine((value) => !value.includes('\0'), 'cannot hold a NUL character; encode binary data, as with base64');
