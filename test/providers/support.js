// A provider registry and a network mirror on loopback, and the real CLIs as their clients.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import * as openpgp from 'openpgp';
import { newKeyPair } from '../../src/platform/certificates/keys.js';
import { certify, makeAuthority } from '../../src/platform/certificates/signing.js';
import { PLATFORM } from '../../src/plugin/host/discovery.js';
import { zipOf } from '../support/archives.js';

export const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

export function newKey(options) {
  return openpgp.generateKey({ userIDs: [{ email: 'author@example.test' }], format: 'object', ...options });
}

export async function sign(document, { privateKey }, date) {
  const message = await openpgp.createMessage({ binary: Buffer.from(document) });
  return Buffer.from(await openpgp.sign({ message, signingKeys: privateKey, detached: true, format: 'binary', date }));
}

/** A zip of the fixture provider, which adds `label` to the file `log` whenever it starts. */
export function gateZip(label, log, { type = 'gate', more = [] } = {}) {
  const gate = join(import.meta.dirname, '../resources/fixtures/gate.js');
  const content = `#!/bin/sh\necho ${label} >> '${log}'\nexec '${process.execPath}' '${gate}'\n`;
  return zipOf([{ path: `terraform-provider-${type}_v1`, content, mode: 0o755 }, ...more]);
}

/** Serves `files`, a map from a path to bytes, a JSON document or a handler. `requests` lists what was asked. */
export async function startRegistry(folder) {
  const valid = { validFromMs: Date.now() - 60_000, expiresAtMs: Date.now() + 3_600_000 };
  const [authority, pair] = [await makeAuthority({ commonName: 'test CA', ...valid }), await newKeyPair()];
  const cert = await certify(authority, pair.publicKey, {
    commonName: 'registry',
    hosts: ['127.0.0.1', 'localhost'],
    ...valid,
  });
  const caFile = join(folder, 'registry-ca.pem');
  writeFileSync(caFile, authority.cert);
  const files = new Map([['/.well-known/terraform.json', { 'providers.v1': '/v1/' }]]);
  const requests = [];
  const server = createServer({ cert, key: pair.privateKey }, (request, response) => {
    requests.push({ path: request.url, authorization: request.headers.authorization });
    const file = files.get(request.url);
    if (typeof file === 'function') file(request, response);
    else if (file === undefined) response.writeHead(404).end();
    else if (Buffer.isBuffer(file)) response.end(file);
    else response.setHeader('content-type', 'application/json').end(JSON.stringify(file));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${server.address().port}`;
  const author = await newKey();

  /** `changes` replaces parts of an honest release: `sums`, `signature`, `keys`, `served` and the `answer`'s fields. */
  async function publish(name, version, zip, changes = {}) {
    const base = `terraform-provider-${name.split('/')[1]}_${version}`;
    const [filename, at] = [`${base}_${PLATFORM}.zip`, `/files/${name}/${base}`];
    const sums = Buffer.from(changes.sums?.(filename) ?? `${sha256(zip)}  ${filename}\n`);
    const [os, arch] = PLATFORM.split('_');
    const listed = files.get(`/v1/${name}/versions`)?.versions.filter((one) => one.version !== version) ?? [];
    const keys = changes.keys ?? [author.publicKey.armor()];
    files
      .set(`${at}.zip`, changes.served ?? zip)
      .set(`${at}_SHA256SUMS`, sums)
      .set(`${at}_SHA256SUMS.sig`, await (changes.signature?.(sums) ?? sign(sums, author)))
      .set(`/v1/${name}/versions`, {
        versions: [...listed, { version, protocols: ['6.0'], platforms: [{ os, arch }] }],
      })
      .set(`/v1/${name}/${version}/download/${os}/${arch}`, {
        ...{ protocols: ['6.0'], os, arch, filename, shasum: sha256(zip), download_url: `${at}.zip` },
        ...{ shasums_url: `${at}_SHA256SUMS`, shasums_signature_url: `https://${host}${at}_SHA256SUMS.sig` },
        signing_keys: { gpg_public_keys: keys.map((armor) => ({ ascii_armor: armor })) },
        ...changes.answer,
      });
  }

  function mirror(source, version, zip, hashes) {
    const versions = { ...files.get(`/mirror/${source}/index.json`)?.versions, [version]: {} };
    files
      .set(`/mirror/${source}/index.json`, { versions })
      .set(`/mirror/${source}/${version}.json`, { archives: { [PLATFORM]: { url: `${version}.zip`, hashes } } })
      .set(`/mirror/${source}/${version}.zip`, zip);
  }

  const close = () => server.close().closeAllConnections();
  return { host, mirrorUrl: `https://${host}/mirror/`, caFile, author, files, requests, publish, mirror, close };
}

/** A working folder for Terraform or OpenTofu, with nothing on PATH. It resolves to `{ ok, output }`. */
export function cliIn(parent, program, { caFile }, { source, body = '', installation }) {
  const folder = mkdtempSync(join(parent, 'cli-'));
  mkdirSync(join(folder, 'empty'));
  const required = `terraform {\n required_providers {\n ${source.split('/').at(-1)} = { source = "${source}" }\n }\n}\n`;
  writeFileSync(join(folder, 'main.tf'), required + body);
  writeFileSync(join(folder, 'cli.tfrc'), installation ? `provider_installation {\n${installation}\n}\n` : '');
  const env = {
    ...{ PATH: join(folder, 'empty'), HOME: folder, SSL_CERT_FILE: caFile, CHECKPOINT_DISABLE: '1' },
    ...{ TF_CLI_CONFIG_FILE: join(folder, 'cli.tfrc'), TF_CLI_ARGS: '-no-color' },
  };
  const run = (...args) =>
    new Promise((resolve) => {
      execFile(program, args, { cwd: folder, env }, (error, stdout, stderr) =>
        resolve({ ok: !error, output: stdout + stderr }),
      );
    });
  return { folder, env, run };
}
