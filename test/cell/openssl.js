import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { findOnPath, needPeer } from '../support/peers.js';

/** Gives a function that makes a certificate in the folder as an operator would, and gives the paths of its files. */
export function opensslIn(context, folder) {
  needPeer(context, findOnPath('openssl'), 'apt-get install openssl');
  return (name, { ca, kind = 'rsa:2048', more = '' } = {}) => {
    const [cert, key] = [join(folder, `${name}.pem`), join(folder, `${name}.key`)];
    const flags = `${ca ? `-CA ${ca.cert} -CAkey ${ca.key}` : ''} -addext keyUsage=digitalSignature,keyCertSign ${more}`;
    const command = `req -x509 -newkey ${kind} -nodes -subj /CN=${name} -keyout ${key} -out ${cert} ${flags}`;
    execFileSync('openssl', command.trim().split(/ +/), { stdio: 'pipe' });
    return { cert, key };
  };
}
