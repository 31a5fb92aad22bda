import { type AttributePath, type Diagnostic, diagnosticOf, isError, type Outcome } from '../diagnostics.js';
import { checkConfig } from '../values/config.js';
import { child, hasUnknown, isValues, type Value, type Values } from '../values/value.js';
import type { BaseContext } from './definitions.js';
import { blockSchema, isBlock } from './field-schema.js';
import type { Fields } from './fields.js';
import { HandlerValues } from './handler-values.js';
import { withDefaults } from './planning.js';

/** Ends a call whose errors are already among its diagnostics. */
class Refused extends Error {}

/** One call from the host: its diagnostics, and the values on their way to and from handlers. */
export class Call {
  readonly values = new HandlerValues();
  readonly diagnostics: Diagnostic[] = [];
  readonly context: BaseContext;

  constructor(signal: AbortSignal) {
    const warn: BaseContext['warn'] = (summary, path) => {
      this.diagnostics.push({ severity: 'warning', summary, path: typeof path === 'string' ? [path] : path });
    };
    this.context = { signal, warn };
  }

  /** Turns a throw into a diagnostic, with the value that `onFailure` gives. */
  async run<T>(work: () => Promise<T>, onFailure: () => T): Promise<Outcome<T>> {
    try {
      return { value: await work(), diagnostics: this.diagnostics };
    } catch (error) {
      if (!(error instanceof Refused)) {
        this.diagnostics.push(diagnosticOf(error));
        // The host shows the message, and logs this.
        if (error instanceof Error) process.stderr.write(`${error.stack}\n`);
      }
      return { value: onFailure(), diagnostics: this.diagnostics };
    }
  }

  /** Checks a configuration against its schema and fills in defaults. */
  config(fields: Fields, input: unknown): Values {
    const { value, diagnostics } = checkConfig(blockSchema(fields), input);
    this.diagnostics.push(...diagnostics);
    this.endIfRefused();
    return withDefaults(fields, value);
  }

  async validate(
    definition: { schema?: Fields; validate?(config: never, context: BaseContext): unknown },
    input: unknown,
  ): Promise<Diagnostic[]> {
    const fields = definition.schema ?? {};
    const work = async (): Promise<void> => {
      const config = this.config(fields, input);
      this.validateFields(fields, config, []);
      this.endIfRefused();
      if (!hasUnknown(config)) await definition.validate?.(this.values.give(fields, config), this.context);
    };
    return (await this.run(work, () => {})).diagnostics;
  }

  private validateFields(fields: Fields, config: Value, parent: AttributePath): void {
    if (!isValues(config)) return;
    for (const [name, field] of Object.entries(fields)) {
      const value = child(config, name);
      const path = [...parent, name];
      if (isBlock(field)) {
        if (!Array.isArray(value)) this.validateFields(field.fields, value, path);
        else value.forEach((block, index) => this.validateFields(field.fields, block, [...path, index]));
      } else if (value !== null && !hasUnknown(value)) {
        const given = this.values.giveValue(field, value, undefined, path);
        const summary = field.options.validate?.(given);
        if (summary) this.diagnostics.push({ severity: 'error', summary, path });
      }
    }
  }

  private endIfRefused(): void {
    if (this.diagnostics.some(isError)) throw new Refused();
  }
}
