// A provider's modules as one plain script. Node's single executables run nothing else, and Node refuses an ES module
// whose name ends in a version. esbuild's CommonJS has no top-level await, so this is a module without imports, wrapped.
import { isBuiltin } from 'node:module';
import type { BuildFailure, Message, Plugin } from 'esbuild';
import { codeOf } from '../../../platform/errors.js';
import type { Subject } from './subject.js';

/**
 * Both a shell script and JavaScript. `require` takes any file name for CommonJS, while `node FILE` would refuse
 * `terraform-provider-kv_v1.0.0` anywhere below a package.json with "type": "module".
 */
export const SCRIPT_HEADER = `#!/bin/sh\n':' //; exec node -e 'require(process.argv[1] = path.resolve(process.argv[1]))' -- "$0" "$@"\n`;

const OPENING = `'use strict';
(async () => {
const __importMeta = { url: require('node:url').pathToFileURL(__filename).href, filename: __filename, dirname: __dirname, main: true };`;
/** Thrown again as an uncaught error, which the SDK reports in a way that Terraform shows. */
const CLOSING = `})().catch((error) => process.nextTick(() => { throw error; }));`;

function asScript(entry: string): Plugin {
  return {
    name: 'as-script',
    setup(build) {
      build.onResolve({ filter: /^skep:entry$/ }, () => ({ path: entry, sideEffects: true }));
      build.onResolve({ filter: /^[\w:/]+$/ }, ({ path }) => (isBuiltin(path) ? { path, namespace: 'builtin' } : null));
      build.onLoad({ filter: /^/, namespace: 'builtin' }, ({ path }) => ({
        contents: `module.exports = process.getBuiltinModule(${JSON.stringify(path)});`,
      }));
      build.onLoad({ filter: /\.node$/ }, () => ({ errors: [{ text: 'a native addon cannot be part of one file' }] }));
    },
  };
}

function describe({ location, text }: Message): string {
  return location ? `${location.file}:${location.line}: ${text}` : text;
}

async function loadBundler(): Promise<typeof import('esbuild')> {
  return import('esbuild').catch((cause: unknown) => {
    if (codeOf(cause) !== 'ERR_MODULE_NOT_FOUND') throw cause;
    throw new Error("this skep is a release for servers. In the provider's project, run: npx skep plugin build", {
      cause,
    });
  });
}

export async function bundle({ entry, root }: Subject): Promise<{ script: string; warnings: string[] }> {
  const { build } = await loadBundler();
  const { outputFiles, warnings } = await build({
    // By way of an import, so that whatever it exports is dropped.
    stdin: { contents: "import 'skep:entry';" },
    // The bundle names its modules from here, wherever the command runs.
    absWorkingDir: root,
    bundle: true,
    write: false,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    define: { 'import.meta': '__importMeta' },
    banner: { js: OPENING },
    footer: { js: CLOSING },
    plugins: [asScript(entry)],
    logLevel: 'silent',
  }).catch((cause: Partial<BuildFailure>) => {
    throw cause.errors
      ? new Error(['cannot bundle the provider', ...cause.errors.map(describe)].join('\n'), { cause })
      : cause;
  });
  return { script: outputFiles[0]!.text, warnings: warnings.map(describe) };
}
