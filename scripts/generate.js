// Turns each folder of proto/ into TypeScript, src/api into openapi.json, and the definitions of commands, manifest
// keys and settings into their reference. The result is committed, so that a build needs no protobuf compiler.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { writeOpenApi } from './openapi.js';
import { writeReference } from './reference/write.js';

const targets = {
  'proto/bbs': 'src/model/generated',
  'proto/plugin': 'src/plugin/generated',
  'proto/locket': 'src/server/diego/generated',
  'proto/agent': 'src/agent/generated',
};

for (const [folder, out] of Object.entries(targets).filter(([folder]) => existsSync(folder))) {
  const plugins = [{ local: 'protoc-gen-es', out, opt: ['target=ts', 'import_extension=js'] }];
  const template = JSON.stringify({ version: 'v2', clean: true, plugins });
  execFileSync('buf', ['generate', folder, '--template', template], { stdio: 'inherit' });
}
await writeOpenApi();
await writeReference();
