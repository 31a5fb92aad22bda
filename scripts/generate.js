// Turns each folder of proto/ into TypeScript, and src/api into openapi.json.
// The result is committed, so that a build needs no protobuf compiler.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { writeOpenApi } from './openapi.js';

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
