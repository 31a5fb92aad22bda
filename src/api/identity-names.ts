// How identities and join tokens are spelled. Certificates in the field hold these forms, so they only ever grow.
import type { Role } from './endpoint.js';

/**
 * The name by which skep's own clients ask for the server in the handshake. It gets them the certificate of the
 * cluster's CA even beside --cert-file, and at whatever address they reach the server.
 */
export const SERVER_NAME = 'server.skep.internal';

export const LONGEST_LIFETIME_MS = 3653 * 24 * 60 * 60_000;

/** What a deployer can be allowed beyond its apps. */
export const PRIVILEGES = ['host-stack', 'local-egress', 'resources'] as const;

export type MemberRole = 'cell' | 'router';

/** Whom a certificate stands for. Renewal keeps all of it. */
export interface Grant {
  readonly role: Role;
  readonly name: string;
  /** When the name was given to this holder, which tells it from earlier and later holders of the name. */
  readonly sinceMs: number;
}

export function grantUri({ role, name, sinceMs }: Grant): string {
  return `skep:v1/${role}/${name}/${sinceMs}`;
}

/**
 * The grant in a certificate's alternative names, as Node prints them. A release that does not know the role finds
 * none, and refuses the certificate.
 */
export function grantIn(alternativeNames: string | undefined): Grant | undefined {
  const found = /^URI:skep:v1\/(admin|reader|deployer|cell|router)\/([\w.-]+)\/(\d+)(?:$|, )/.exec(
    alternativeNames ?? '',
  );
  return found ? { role: found[1] as Role, name: found[2]!, sinceMs: Number(found[3]) } : undefined;
}

export interface JoinToken {
  /** The SHA-256 of the cluster's CA certificate, in base64url. */
  readonly caFingerprint: string;
  readonly secret: string;
}

export function formatJoinToken({ caFingerprint, secret }: JoinToken): string {
  return `skep1.${caFingerprint}.${secret}`;
}

export function parseJoinToken(text: string): JoinToken | 'newer' | undefined {
  const found = /^skep1\.([\w-]{43})\.([\w-]{32})$/.exec(text.trim());
  if (found) return { caFingerprint: found[1]!, secret: found[2]! };
  return /^skep(?!1\.)\d+\./.test(text.trim()) ? 'newer' : undefined;
}

export function howToRejoin(role: MemberRole): string {
  const command = role === 'cell' ? 'skep token create' : 'skep token create --role router';
  return `To bring it back, run \`${command}\` and start the ${role} again with that --join-token and the same data folder.`;
}
