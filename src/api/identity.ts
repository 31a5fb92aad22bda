import * as z from 'zod';
import { endpoint, ROLES } from './endpoint.js';
import { LONGEST_LIFETIME_MS, SERVER_NAME } from './identity-names.js';
import { rights } from './rights.js';

const name = z.string().regex(/^[\w.-]{1,255}$/, 'must be letters, digits, ".", "_" and "-"');
const memberRole = z.enum(['cell', 'router']);
const lifetimeMs = z.int().positive().max(LONGEST_LIFETIME_MS, 'must be at most 10 years');
/** A P-256 or RSA public key in PEM. Its private half never leaves whoever made it. */
const publicKey = z.string().max(1024);
const time = z.iso.datetime();

const HOST_PATTERN = /^(?=.{1,253}$)(\*\.)?[\w-]{1,63}(\.[\w-]{1,63})*$/;
const OWN_NAMES = [SERVER_NAME, SERVER_NAME.replace(/^\w+/, '*')];

export const servedHost = z
  .string()
  .toLowerCase()
  .refine(
    (host) => HOST_PATTERN.test(host) || z.ipv6().safeParse(host).success,
    "must be an IP address, a host name or a pattern such as '*.cell.internal', with no scheme or port",
  )
  .refine((host) => !OWN_NAMES.includes(host), "is kept for the cluster's servers");

export const createToken = endpoint({
  method: 'POST',
  path: '/api/v1/tokens',
  summary: 'A token with which cells, or routers, can join until it expires.',
  roles: [],
  scope: 'cluster',
  input: z.object({ role: memberRole, lifetimeMs }),
  output: z.object({ token: z.string(), id: z.string(), expiresAt: time, servers: z.array(z.string()) }),
});

/** Its caller has no certificate yet, and shows the secret of a join token as a bearer token instead. */
export const join = endpoint({
  method: 'POST',
  path: '/api/v1/join',
  summary: 'The first certificate of a cell or a router, for a join token.',
  roles: [],
  scope: 'cluster',
  input: z.object({ role: memberRole, name, publicKey }),
  output: z.object({ certificate: z.string() }),
});

export const renewCertificate = endpoint({
  method: 'POST',
  path: '/api/v1/renew',
  summary: 'A new certificate for the cell or router that calls.',
  roles: ['cell', 'router'],
  scope: 'cluster',
  input: z.object({ publicKey }),
  output: z.object({ certificate: z.string() }),
});

export const describeCaller = endpoint({
  method: 'GET',
  path: '/api/v1/identity',
  summary: 'Who the caller is, and where other machines reach the cluster.',
  roles: ['reader', 'cell', 'router'],
  scope: 'open',
  input: z.object({}),
  output: z.object({ role: z.enum(ROLES), name: z.string(), rights: rights.optional(), servers: z.array(z.string()) }),
});

export const createCredentials = endpoint({
  method: 'POST',
  path: '/api/v1/credentials',
  summary: 'A certificate for a person or a program.',
  roles: [],
  scope: 'cluster',
  input: z.object({
    role: z.enum(['admin', 'reader', 'deployer']),
    name,
    lifetimeMs,
    publicKey,
    rights: rights.optional().describe('For a deployer, and for no other role.'),
    serves: z
      .array(servedHost)
      .min(1)
      .max(100)
      .optional()
      .describe('For an admin that is also a TLS server: its names.'),
  }),
  output: z.object({
    certificate: z.string(),
    ca: z.string(),
    /** The server's --ca-file, for clients that are shown its --cert-file. */
    outsideCa: z.string().optional(),
    warnings: z.array(z.string()).optional(),
    expiresAt: time,
    servers: z.array(z.string()),
  }),
});

const holderKind = z.enum([...ROLES, 'token']);

const credentialsSummary = z.object({
  role: holderKind,
  /** For a join token, its id. */
  name: z.string(),
  status: z.enum(['active', 'expired', 'revoked']),
  expiresAt: time,
  rights: rights.optional(),
});
export type CredentialsSummary = z.infer<typeof credentialsSummary>;

export const listCredentials = endpoint({
  method: 'GET',
  path: '/api/v1/credentials',
  summary: 'Every identity, and the join tokens that can still be used.',
  roles: [],
  scope: 'cluster',
  input: z.object({}),
  output: z.object({ credentials: z.array(credentialsSummary) }),
});

export const revokeCredentials = endpoint({
  method: 'DELETE',
  path: '/api/v1/credentials/:role/:name',
  summary: 'Revokes an identity or a join token, and ends its open connections.',
  roles: [],
  scope: 'cluster',
  input: z.object({ role: holderKind, name }),
  output: z.object({}),
});
