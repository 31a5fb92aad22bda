// Compiling takes a third of a short command's time, so the build does it and keeps V8's bytecode beside the file.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Script } from 'node:vm';

/** Bytecode is good only for the Node that made it. Any other finds none, and compiles the file as usual. */
export function cacheOf(file: string): string {
  return `${file}.${process.platform}-${process.arch}-${process.version}.cache`;
}

/** `file` is a CommonJS bundle that exports nothing. */
export function compile(file: string): Script {
  const cachedData = existsSync(cacheOf(file)) ? readFileSync(cacheOf(file)) : undefined;
  return new Script(`(function (require) {${readFileSync(file, 'utf8')}\n})`, { filename: file, cachedData });
}

export function runCompiled(file: string): void {
  (compile(file).runInThisContext() as (require: NodeJS.Require) => void)(createRequire(file));
}
