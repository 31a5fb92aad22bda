// Certificates that the cluster should get by itself, and has not.
import { LOCAL_CA } from '../../../api/certificates.js';
import { retryAtNs, UNAVAILABLE } from '../../certificates/orders.js';
import { type Failure, type HostCertificate, hostCertificates } from '../../certificates/records.js';
import { certificateFacts } from '../../routing/certificate-facts.js';
import { formatTime, isoTime, nsOf } from '../../time.js';
import { type Finding, tableCheck } from '../check.js';

function fixFor(host: string, { type, issuer }: Failure): string {
  switch (type) {
    case 'dns':
      return `Give ${host} an A or AAAA record in DNS with the address of a router.`;
    case 'connection':
      return `Open port 80 of the routers to the internet, and check that every DNS record of ${host} leads to one.`;
    case 'unauthorized':
    case 'incorrectResponse':
    case 'tls':
      return `Something other than a router seems to answer at port 80 of ${host}. Check its A and AAAA records in DNS, and any balancer between.`;
    case 'caa':
      return `Allow this CA in the CAA records of ${host} in DNS.`;
    case 'invalidContact':
    case 'invalidEmail':
    case 'unsupportedContact':
      return 'Set a real address with `skep settings set acme.email ADDRESS`.';
    case 'rejectedIdentifier':
    case 'unsupportedIdentifier':
      return 'Use a name that is public in DNS, or give the route a certificate of your own with `tls: SECRET`.';
    case 'rateLimited':
      return "Wait for the CA's limit to pass, or give the route a certificate of your own with `tls: SECRET`.";
    case UNAVAILABLE:
      return issuer === LOCAL_CA
        ? "This is a fault in skep. Report it with the server's log."
        : `Check that the server can reach ${issuer}, which is the setting acme.directory.`;
    default:
      return `Check the settings acme.email and acme.directory, and that port 80 of ${host} leads to a router.`;
  }
}

function obstacleOf(
  host: string,
  record: HostCertificate,
  nowNs: bigint,
): Pick<Finding, 'cause' | 'remedy' | 'since'> | undefined {
  const { lacks, failure, order } = record;
  if (lacks === 'email') {
    return {
      cause: 'The setting acme.email is not set, so skep asks no CA.',
      remedy: "Run `skep settings set acme.email ADDRESS`. With that you accept the CA's terms of service.",
    };
  }
  if (lacks === 'router') {
    return {
      cause: "No router is connected that can answer a CA's challenge.",
      remedy: 'Start a router of this release, with port 80 open to the internet.',
    };
  }
  if (!failure) return undefined;
  const again = order
    ? 'skep is trying again.'
    : `skep tries again at ${formatTime(isoTime(retryAtNs(record, nowNs)))}.`;
  const canHurry = !order && retryAtNs({ ...record, failure: { ...failure, waitMs: 0 } }, nowNs) <= nowNs;
  return {
    since: failure.since,
    cause: `${failure.type === UNAVAILABLE ? 'The order did not go through' : 'The CA says'}: ${failure.cause}`,
    remedy: `${fixFor(host, failure)} ${again}${canHurry ? ' `skep apply` tries at once.' : ''}`,
  };
}

export const orderCheck = tableCheck(hostCertificates, (state, host, record, look) => {
  const obstacle = obstacleOf(host, record, look.nowNs);
  if (!obstacle) return [];
  const served = record.issued ?? certificateFacts.get(state, record.standIn ?? '');
  const endsAt = served && 'endsAt' in served ? served.endsAt : undefined;
  if (endsAt) look.againAt(nsOf(endsAt));
  const trouble: Omit<Finding, 'cause' | 'remedy'> =
    endsAt && nsOf(endsAt) > look.nowNs
      ? {
          type: 'certificate-unrenewed',
          severity: 'warning',
          message: `cannot renew its certificate for ${host}, which serves until ${formatTime(endsAt)}`,
          alert: 'if-it-lasts-long',
        }
      : {
          type: 'certificate-missing',
          severity: 'critical',
          degrades: true,
          message: `has no ${endsAt ? 'valid ' : ''}certificate for ${host}`,
        };
  return record.users.map((user) => ({ ...user, ...trouble, ...obstacle, key: host }));
});
