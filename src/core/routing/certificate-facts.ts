// What the server has read from certificates, since a decision cannot parse one.
import { Table } from '../state/table.js';

/** A fault completes "The secret …". */
export type CertificateFacts = { readonly endsAt: string } | { readonly fault: string };

/** The key of the one that the server was given as a file. */
export const SERVER_CERTIFICATE = 'server';

/** By the APP/NAME of the secret. */
export const certificateFacts = new Table<CertificateFacts>('certificate-facts', 'volatile');
