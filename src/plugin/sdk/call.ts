import { type Diagnostic, diagnosticOf, isError, type Outcome } from '../diagnostics.js';
import type { Protocol } from '../handshake.js';
import { checkConfig } from '../values/config.js';
import { hasUnknown, type Values } from '../values/value.js';
import type { BaseContext, Context } from './definitions.js';
import { blockSchema } from './field-schema.js';
import type { Fields } from './fields.js';
import { HandlerValues } from './handler-values.js';
import { withDefaults } from './planning.js';
import { Secrets } from './secrets.js';
import { deprecation, type Host, validateFields } from './validation.js';

interface Validated {
  schema?: Fields;
  deprecated?: string;
  validate?(config: never, context: BaseContext): unknown;
}

/** What a resource, data source or function needs of its provider. */
export interface Calls {
  start(): Call;
  contextFor<Extra extends object>(call: Call, extra?: Extra): Context<unknown> & Extra;
  /** True while the provider's own settings depend on something that is yet to be applied. */
  isWaitingForSettings(): boolean;
}

/** Ends a call whose errors are already among its diagnostics. */
class Refused extends Error {}

/** One call from the host: its diagnostics, and the values on their way to and from handlers. */
export class Call {
  readonly values: HandlerValues;
  readonly diagnostics: Diagnostic[] = [];
  readonly context: BaseContext;

  constructor(
    signal: AbortSignal,
    private readonly protocol: Protocol,
    settingsSecrets?: Secrets,
  ) {
    this.values = new HandlerValues(new Secrets(settingsSecrets));
    const warn: BaseContext['warn'] = (summary, path) => {
      this.diagnostics.push({ severity: 'warning', summary, path: typeof path === 'string' ? [path] : path });
    };
    this.context = { signal, warn };
  }

  /** Turns a throw into a diagnostic, with the value that `onFailure` gives. */
  async run<T>(work: () => Promise<T>, onFailure: () => T): Promise<Outcome<T>> {
    try {
      return { value: await work(), diagnostics: this.masked() };
    } catch (error) {
      if (!(error instanceof Refused)) {
        this.diagnostics.push(diagnosticOf(error));
        // The host shows the message, and logs this.
        if (error instanceof Error) process.stderr.write(this.values.secrets.mask(`${error.stack}\n`));
      }
      return { value: onFailure(), diagnostics: this.masked() };
    }
  }

  /** Checks a configuration against its schema and fills in defaults. */
  config(fields: Fields, input: unknown): Values {
    return withDefaults(fields, this.checked(fields, input));
  }

  /** Applies the schema's own rules too. `host` is given where the host will check a plan against the configuration. */
  validConfig(fields: Fields, input: unknown, host?: Host): Values {
    const config = this.checked(fields, input);
    this.diagnostics.push(...validateFields(fields, config, this.values, host));
    this.endIfRefused();
    return withDefaults(fields, config);
  }

  async validate(definition: Validated, input: unknown, host?: Host): Promise<Diagnostic[]> {
    const fields = definition.schema ?? {};
    const work = async (): Promise<void> => {
      if (definition.deprecated) this.diagnostics.push(deprecation(definition.deprecated));
      const config = this.validConfig(fields, input, host);
      if (hasUnknown(config)) return;
      const returned = await definition.validate?.(this.values.give(fields, config), this.context);
      // A field's validator returns its message, so authors do the same here.
      if (typeof returned === 'string' && returned)
        this.context.warn("the provider's validate returned a string, which refuses nothing: it must throw");
    };
    return (await this.run(work, () => {})).diagnostics;
  }

  private masked(): Diagnostic[] {
    const mask = (text: string): string => this.values.secrets.mask(String(text));
    return this.diagnostics.map((one) => ({
      ...one,
      summary: mask(one.summary),
      ...(one.detail && { detail: mask(one.detail) }),
    }));
  }

  private checked(fields: Fields, input: unknown): Values {
    // Over gRPC a configuration is typed as a state is.
    const { value, diagnostics } = checkConfig(blockSchema(fields), input, this.protocol === 4 ? 'config' : 'state');
    this.values.secrets.note(fields, value);
    this.diagnostics.push(...diagnostics);
    this.endIfRefused();
    return value;
  }

  private endIfRefused(): void {
    if (this.diagnostics.some(isError)) throw new Refused();
  }
}
