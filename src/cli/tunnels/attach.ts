import type { Target } from '../../client/target.js';
import type { Tunnel } from '../../platform/link/tunnel.js';
import { messageOf } from '../../platform/errors.js';
import { outputsOf, passInput, printOutput, terminalFor } from '../exec/exec.js';
import { dialTunnel, openTunnel } from './open.js';

/** Gives an interactive run this process's input, and its terminal if it has one. */
export class Attachment {
  #tunnel: Promise<Tunnel> | undefined;
  #ended: Promise<string | undefined> = Promise.resolve(undefined);

  private constructor(private readonly target: Target) {}

  /** An older server would start the run without its input, so it is asked first. */
  static async prepare(target: Target): Promise<Attachment> {
    (await dialTunnel(target, 'attach')).terminate();
    return new Attachment(target);
  }

  /** Once the run has a cell. */
  begin(run: string): void {
    if (this.#tunnel) return;
    const terminal = terminalFor();
    this.#tunnel = openTunnel(this.target, { kind: 'attach', run, terminal });
    this.#ended = this.#tunnel.then((tunnel) => this.#converse(tunnel, terminal !== undefined)).catch(messageOf);
  }

  /** Once the run has ended. Prints the rest of its output, and resolves to why some is missing, if it is. */
  async finish(hasRun: boolean): Promise<string | undefined> {
    if (!hasRun) (await this.#tunnel?.catch(() => undefined))?.destroy();
    const fault = await this.#ended;
    return hasRun ? fault : undefined;
  }

  async #converse(tunnel: Tunnel, hasTerminal: boolean): Promise<undefined> {
    const outputs = outputsOf(tunnel);
    // Until the command starts, Ctrl-C must still reach this process.
    await outputs.next();
    const release = passInput(tunnel, hasTerminal);
    await printOutput(outputs).finally(release);
    return undefined;
  }
}
