import * as z from 'zod';
import { Table } from '../state/table.js';

const storedToken = z.object({ role: z.enum(['cell', 'router']), createdAtMs: z.number(), expiresAtMs: z.number() });
export type Token = Readonly<z.infer<typeof storedToken>>;

/** By the SHA-256 of the secret, in hex. */
export const tokens = new Table<Token>('join-token', storedToken);
