import { generateKeyPairSync, randomBytes, sign } from 'node:crypto';

// DER is written by hand here because a certificate library would take longer to load than all the rest of a plugin.
function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const { length } = body;
  const size = length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}

const sequence = (...parts: Buffer[]): Buffer => der(0x30, ...parts);
const oid = (hex: string): Buffer => der(0x06, Buffer.from(hex, 'hex'));
const extension = (id: string, value: Buffer): Buffer => sequence(oid(id), der(0x04, value));
const time = (text: string): Buffer => der(text.length === 13 ? 0x17 : 0x18, Buffer.from(text));

const ECDSA_WITH_SHA256 = sequence(oid('2a8648ce3d040302'));
const [COMMON_NAME, ALTERNATIVE_NAME, BASIC_CONSTRAINTS] = ['550403', '551d11', '551d13'];

/** The name in both sides' certificates. */
export const TLS_NAME = 'localhost';

export function toPem(certificate: Buffer): string {
  return `-----BEGIN CERTIFICATE-----\n${certificate.toString('base64').replace(/.{1,64}/g, '$&\n')}-----END CERTIFICATE-----\n`;
}

/** A self-signed certificate for one process. The peer trusts it alone and the key dies with the process, so it has no expiry. */
export function makeIdentity(): { key: string; cert: string; der: Buffer } {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const name = sequence(der(0x31, sequence(oid(COMMON_NAME), der(0x0c, Buffer.from(TLS_NAME)))));
  const extensions = sequence(
    extension(ALTERNATIVE_NAME, sequence(der(0x82, Buffer.from(TLS_NAME)))),
    extension(BASIC_CONSTRAINTS, sequence(der(0x01, Buffer.of(0xff)))),
  );
  const signed = sequence(
    der(0xa0, der(0x02, Buffer.of(2))),
    der(0x02, Buffer.of(1), randomBytes(15)),
    ECDSA_WITH_SHA256,
    name,
    sequence(time('700101000000Z'), time('99991231235959Z')),
    name,
    publicKey.export({ type: 'spki', format: 'der' }),
    der(0xa3, extensions),
  );
  const certificate = sequence(signed, ECDSA_WITH_SHA256, der(0x03, Buffer.of(0), sign('sha256', signed, privateKey)));
  return {
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
    cert: toPem(certificate),
    der: certificate,
  };
}
