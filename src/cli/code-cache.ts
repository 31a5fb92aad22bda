// Compiling takes a third of a short command's time, so the build does it and keeps V8's bytecode beside the file.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Script } from 'node:vm';

/** Bytecode is good only for the Node that made it. Any other finds none, and compiles the file as usual. */
export function cacheOf(file: string): string {
  return `${file}.${process.platform}-${process.arch}-${process.version}.cache`;
}

/** `file` is a CommonJS bundle that exports nothing, and has `importMeta` in the place of `import.meta`. */
export function compile(file: string): Script {
  const cachedData = existsSync(cacheOf(file)) ? readFileSync(cacheOf(file)) : undefined;
  return new Script(`(function (require, importMeta) {${readFileSync(file, 'utf8')}\n})`, {
    filename: file,
    cachedData,
  });
}

export function runCompiled(file: string): void {
  const run = compile(file).runInThisContext() as (require: NodeJS.Require, importMeta: Partial<ImportMeta>) => void;
  run(createRequire(file), { url: pathToFileURL(file).href, dirname: dirname(file) });
}
