import { certificateChangedBy, certificateOf } from '../../core/apps/secrets/certificates.js';
import { secrets } from '../../core/apps/secrets/secrets.js';
import { accept } from '../../core/decision.js';
import { certificateFacts, SERVER_CERTIFICATE } from '../../core/routing/certificate-facts.js';
import type { Certified } from '../../platform/certificates/keys.js';
import { factsOf } from '../certificates/facts.js';
import type { Engine } from '../engine/engine.js';

/** Reads the certificates in secrets, and the server's own from outside, for the list of problems. */
export function watchCertificates(engine: Engine, own: Certified | undefined): void {
  const read = (key: string): void =>
    engine.submit((state) => {
      const pem = certificateOf(state, key);
      const facts = pem === undefined ? undefined : factsOf({ cert: pem, key: pem });
      return accept((facts ?? certificateFacts.get(state, key)) ? [certificateFacts.put(state, key, facts)] : []);
    });
  engine.listen({
    serving() {
      if (own) engine.submit((state) => accept([certificateFacts.put(state, SERVER_CERTIFICATE, factsOf(own))]));
      for (const key of secrets.all(engine.peek()).keys()) if (certificateOf(engine.peek(), key)) read(key);
    },
    committed(applied) {
      for (const { changes } of applied) {
        for (const change of changes) {
          const key = certificateChangedBy(change);
          if (key !== undefined) read(key);
        }
      }
    },
  });
}
