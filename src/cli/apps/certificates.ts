import { type CertificateStatus, getLocalCa, LOCAL_CA, type OrderPhase } from '../../api/certificates.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';

const PHASES: Record<OrderPhase, string> = {
  ordering: 'ordering',
  validating: 'the CA is checking that the name leads to a router',
  issuing: 'the CA is signing',
};

export function certificatesOf(services: readonly { certificates?: CertificateStatus[] }[]): CertificateStatus[] {
  return [...new Map(services.flatMap(({ certificates = [] }) => certificates).map((one) => [one.host, one])).values()];
}

export function describeOrders(certificates: readonly CertificateStatus[]): string[] {
  return certificates.flatMap(({ host, phase }) => (phase ? `certificate for ${host}: ${PHASES[phase]}` : []));
}

export function certificateRow({ host, issuer, endsAt, phase }: CertificateStatus): string[] {
  const signer = issuer === LOCAL_CA ? 'the local CA' : issuer && new URL(issuer).host;
  return [host, signer ?? '-', endsAt?.slice(0, 10) ?? 'none yet', phase ? PHASES[phase] : '-'];
}

export function localCaHint(certificates: readonly CertificateStatus[]): string | undefined {
  if (!certificates.some(({ issuer }) => issuer === LOCAL_CA)) return undefined;
  return 'A local CA signs for HTTPS here. `skep local-ca` prints its certificate, for curl or a browser to trust.';
}

export async function printLocalCa(target: Target): Promise<void> {
  process.stdout.write((await new ApiClient(target).call(getLocalCa, {})).certificate);
}
