import type { JSX } from 'preact';
import type { ServiceStatus } from '../../../api/apps/status.js';
import { Ago, Badge } from '../../parts/basics.js';
import { Table } from '../../parts/table.js';

interface Row {
  host: string;
  from?: string;
  endsAt?: string;
  phase?: string;
}

/** What is wrong with one is among the app's problems. */
export function Certificates({ certificates = [], ownCertificates = [] }: ServiceStatus): JSX.Element | null {
  const rows: Row[] = [
    ...certificates.map(({ issuer, ...rest }) => ({
      ...rest,
      from: issuer === 'local' ? "the cluster's own CA" : issuer,
    })),
    ...ownCertificates.map(({ secret, ...rest }) => ({ ...rest, from: `the secret ${secret}` })),
  ];
  if (rows.length === 0) return null;
  return (
    <Table
      rows={rows}
      keyOf={(row) => String(rows.indexOf(row))}
      columns={{
        Route: ({ host }) => host,
        'Certificate from': ({ from }) => from,
        Ends: ({ endsAt, phase }) => (
          <>
            {endsAt ? <Ago time={endsAt} /> : !phase && <Badge state="failed" />} {phase && <Badge state={phase} />}
          </>
        ),
      }}
    />
  );
}
