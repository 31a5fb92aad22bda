import { execFile } from 'node:child_process';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
const CHANGES_PLANNED = 2;
/** These would point a test at the developer's own state or workspace. */
const NOT_INHERITED = /^TF_(CLI_ARGS|DATA_DIR$|WORKSPACE$|CLOUD_)/;

/** The CLI ran, and refused. */
export class CliError extends Error {}

/** A temporary folder in which Terraform or OpenTofu runs. */
export class Workspace {
  readonly folder = mkdtempSync(join(tmpdir(), 'skep-provider-test-'));
  private readonly env: NodeJS.ProcessEnv;

  constructor(
    private readonly cli: string,
    env: NodeJS.ProcessEnv,
  ) {
    const inherited = Object.entries(process.env).filter(([name]) => !NOT_INHERITED.test(name));
    this.env = {
      ...Object.fromEntries(inherited),
      CHECKPOINT_DISABLE: '1',
      TF_IN_AUTOMATION: '1',
      TF_INPUT: '0',
      ...env,
    };
  }

  write(file: string, text: string): void {
    writeFileSync(join(this.folder, file), text);
  }

  /** `command` may be two words, as in `state rm`. */
  run(command: string, ...args: string[]): Promise<{ stdout: string; output: string; hasChanges: boolean }> {
    const options = { cwd: this.folder, env: this.env, maxBuffer: MAX_OUTPUT_BYTES };
    return new Promise((resolve, reject) => {
      const child = execFile(
        this.cli,
        [...command.split(' '), '-no-color', ...args],
        options,
        (error, stdout, stderr) => {
          const hasChanges = error?.code === CHANGES_PLANNED && args.includes('-detailed-exitcode');
          if (!error || hasChanges) resolve({ stdout, output: stdout + stderr, hasChanges });
          else if (error.code === 'ENOENT')
            reject(new Error(`cannot find ${this.cli}: install it, or give its path as cli`));
          else if (typeof error.code !== 'number') reject(new Error(`${this.cli} ${command}: ${error.message}`));
          else reject(new CliError(`${command} failed:\n${stderr || stdout}`));
        },
      );
      child.stdin?.end();
    });
  }
}
