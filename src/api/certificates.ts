import * as z from 'zod';
import { endpoint } from './endpoint.js';

export const LETS_ENCRYPT = 'https://acme-v02.api.letsencrypt.org/directory';
/** In place of a CA's directory. */
export const LOCAL_CA = 'local';

export const orderPhase = z.enum(['ordering', 'validating', 'issuing']);
export type OrderPhase = z.infer<typeof orderPhase>;

/** A certificate that the cluster gets by itself. With neither `endsAt` nor `phase`, a problem says why there is none. */
export const certificateStatus = z.object({
  host: z.string(),
  issuer: z.string().optional().describe("The URL of its CA's directory, or `local`."),
  endsAt: z.iso.datetime().optional().describe('Of the one that is served.'),
  phase: orderPhase.optional().describe('Of the order that is under way.'),
});
export type CertificateStatus = z.infer<typeof certificateStatus>;

export const getLocalCa = endpoint({
  method: 'GET',
  path: '/api/v1/local-ca',
  summary: 'The certificate of the CA that signs for localhost names, and for every name under `skep dev`.',
  roles: ['reader'],
  scope: 'open',
  input: z.object({}),
  output: z.object({ certificate: z.string().describe('In PEM.') }),
});
