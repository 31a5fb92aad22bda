import { createHash, randomBytes, type X509Certificate } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { TLSSocket } from 'node:tls';
import * as api from '../../api/identity.js';
import { formatJoinToken, type Grant } from '../../api/identity-names.js';
import type { Context, Decision } from '../../core/decision.js';
import * as identities from '../../core/identity/identities.js';
import * as joining from '../../core/identity/joining.js';
import { tokens } from '../../core/identity/tokens.js';
import { noting } from '../../core/notes.js';
import { settingOf } from '../../core/settings/settings.js';
import type { State } from '../../core/state/state.js';
import { msOf } from '../../core/time.js';
import { isCertifiableKey } from '../../platform/certificates/keys.js';
import type { Logger } from '../../platform/logger.js';
import type { Engine } from '../engine/engine.js';
import { serve } from '../http/endpoints.js';
import { HttpError, valueOf } from '../http/http-error.js';
import type { Route } from '../http/route.js';
import { recordAction } from '../timeline/record.js';
import type { Authority } from './authority.js';

const SECRET_BYTES = 24;

/** What a server with its own CA hands out. */
export interface Issuer {
  readonly authority: Authority;
  readonly outsideCa?: string;
  /** Where others reach the cluster. */
  urls(): string[];
}

interface Parts {
  readonly engine: Engine;
  readonly logger: Logger;
  /** Throws on a server without TLS. */
  issuer(): Issuer;
}

const digestOf = (text: string): string => createHash('sha256').update(text).digest('hex');
const isoTime = (ms: number): string => new Date(ms).toISOString();
const tokenDigestOf = ({ headers }: IncomingMessage): string =>
  digestOf(headers.authorization?.replace(/^Bearer /, '') ?? '');

interface Wanted {
  readonly publicKey: string;
  readonly lifetimeMs?: number;
  readonly replaced?: X509Certificate;
  readonly serves?: string[];
}

/** Commits a grant, and only then signs its certificate. */
async function issue(
  parts: Parts,
  { publicKey, lifetimeMs, replaced, serves }: Wanted,
  decide: (state: State, expiresAtMs: number, context: Context) => Decision<Grant>,
): Promise<{ certificate: string; expiresAtMs: number; grant: Grant }> {
  const { authority } = parts.issuer();
  if (!isCertifiableKey(publicKey))
    throw new HttpError(
      400,
      'InvalidRequest',
      'publicKey: must be a P-256 key in PEM, or an RSA key of at least 2048 bits',
    );
  const expiresAtMs = replaced ? authority.expiryOfSuccessor(replaced) : authority.expiryAfter(lifetimeMs);
  const grant = valueOf(await parts.engine.execute((state, context) => decide(state, expiresAtMs, context)));
  return { certificate: await authority.certifyClient(grant, publicKey, expiresAtMs, serves), expiresAtMs, grant };
}

function joinRoute(parts: Parts): Route {
  const route = serve(api.join, async ({ role, name, publicKey }, { request }) => {
    const wanted = { role, name, tokenDigest: tokenDigestOf(request), keyDigest: digestOf(publicKey) };
    const { certificate, grant } = await issue(parts, { publicKey }, (state, expiresAtMs, context) =>
      joining.joinMember(state, { ...wanted, expiresAtMs }, context),
    );
    const fields = { name: grant.name, token: joining.tokenIdOf(wanted.tokenDigest) };
    parts.logger.info({ ...fields, from: request.socket.remoteAddress }, `${role} joined`);
    return { certificate };
  });
  return {
    ...route,
    roles: 'anyone',
    // The token is checked first, so that no stranger's body is read.
    async handle(call) {
      const digest = tokenDigestOf(call.request);
      if (!(await parts.engine.read((state, context) => joining.usableToken(state, digest, context))))
        valueOf(joining.BAD_TOKEN);
      await route.handle(call);
    },
  };
}

function memberRoutes(parts: Parts): Route[] {
  const { engine, logger } = parts;
  return [
    serve(api.createToken, async ({ role, lifetimeMs }, { identity }) => {
      const issuer = parts.issuer();
      const secret = randomBytes(SECRET_BYTES).toString('base64url');
      const digest = digestOf(secret);
      const token = valueOf(
        await engine.execute((state, context) => joining.addToken(state, { digest, role, lifetimeMs }, context)),
      );
      const id = joining.tokenIdOf(digest);
      logger.info({ token: id, role, by: identity.name }, 'join token created');
      await recordAction(engine, identity, {
        type: 'token-created',
        message: `made the join token ${id}, for a ${role}`,
      });
      return {
        token: formatJoinToken({ caFingerprint: issuer.authority.fingerprint, secret }),
        id,
        expiresAt: isoTime(token.expiresAtMs),
        servers: issuer.urls(),
      };
    }),
    joinRoute(parts),
    serve(api.renewCertificate, async (input, { identity, request }) => {
      if (identity.role === 'admin') throw new HttpError(400, 'InvalidRequest', 'only cells and routers renew');
      const replaced = (request.socket as Partial<TLSSocket>).getPeerX509Certificate?.();
      const { certificate } = await issue(parts, { ...input, replaced }, (state, expiresAtMs) =>
        identities.recordCertificate(state, identity as Grant, expiresAtMs),
      );
      return { certificate };
    }),
  ];
}

function summarise(state: State, context: Context): api.CredentialsSummary[] {
  const nowMs = msOf(context.nowNs);
  const holders = [...identities.holders.all(state).values()].map((holder): api.CredentialsSummary => {
    const { role, name, expiresAtMs, rights } = holder;
    return { role, name, status: identities.statusOf(holder, nowMs), expiresAt: isoTime(expiresAtMs), rights };
  });
  const joinTokens = [...tokens.all(state)]
    .filter(([, { expiresAtMs }]) => expiresAtMs > nowMs)
    .map(([digest, { expiresAtMs }]): api.CredentialsSummary => {
      return { role: 'token', name: joining.tokenIdOf(digest), status: 'active', expiresAt: isoTime(expiresAtMs) };
    });
  const { compare } = new Intl.Collator('en', { numeric: true });
  return [...holders, ...joinTokens].sort((a, b) => compare(a.role, b.role) || compare(a.name, b.name));
}

function warningsForDeployers(state: State): string[] {
  const advice = 'run `skep settings set network.isolate true`';
  return settingOf(state, 'network.isolate') === 'true'
    ? []
    : [`its apps can connect to all others until you ${advice}`];
}

function credentialsRoutes(parts: Parts): Route[] {
  const { engine, logger } = parts;
  return [
    serve(api.createCredentials, async ({ role, name, rights, ...input }, { identity }) => {
      const issuer = parts.issuer();
      // Whoever can pass for a server is sent what admins send.
      if (input.serves && role !== 'admin') throw new HttpError(400, 'InvalidRequest', 'serves: is only for an admin');
      const { certificate, expiresAtMs } = await issue(parts, input, (state, expiresAtMs, context) =>
        identities.grantCredentials(state, { role, name, expiresAtMs, rights }, context),
      );
      logger.info({ role, name, by: identity.name }, 'credentials created');
      const message = `made credentials for the ${role} ${name}${rights ? `, of ${rights.apps.join(', ')}` : ''}`;
      await recordAction(engine, identity, { type: 'credentials-created', message });
      const warnings = rights && (await engine.read(warningsForDeployers));
      const { authority, outsideCa } = issuer;
      return {
        certificate,
        ca: authority.pem,
        outsideCa,
        warnings,
        expiresAt: isoTime(expiresAtMs),
        servers: issuer.urls(),
      };
    }),
    serve(api.listCredentials, async () => ({ credentials: await engine.read(summarise) })),
    serve(api.revokeCredentials, async ({ role, name }, { identity }) => {
      const message = `revoked the ${role} ${name}`;
      // In one commit, since whoever revokes their own credentials has only until then to get the answer.
      const event = { type: 'credentials-revoked', level: 'change', message, by: identity.name } as const;
      valueOf(
        await engine.execute((state, context) =>
          noting(
            event,
            role === 'token' ? joining.revokeToken(state, name) : identities.revokeIdentity(state, role, name, context),
          ),
        ),
      );
      logger.info({ role, name, by: identity.name }, 'credentials revoked');
      return {};
    }),
  ];
}

export function identityRoutes(engine: Engine, logger: Logger, issuer: Issuer | undefined): Route[] {
  const parts: Parts = {
    engine,
    logger,
    issuer() {
      if (issuer) return issuer;
      const message = 'this server has no TLS, and so no certificates: use `skep server` without --insecure';
      throw new HttpError(409, 'ResourceConflict', message);
    },
  };
  const caller = serve(api.describeCaller, (_, { identity: { role, name, rights } }) =>
    Promise.resolve({ role, name, rights, servers: issuer?.urls() ?? [] }),
  );
  return [caller, ...memberRoutes(parts), ...credentialsRoutes(parts)];
}
