import { describeDiagnostic, type Diagnostic, isError, pathText } from '../diagnostics.js';
import type { ValueType } from '../values/schema.js';
import type { Value } from '../values/value.js';
import type { Calls } from './call.js';
import type { AnyFunction } from './definitions.js';
import { typeOf } from './field-schema.js';
import type { AnyField, Fields } from './fields.js';

export type FunctionOutcome = { result: Value } | { failure: { text: string; argument?: number } };

/** Starts the path of a problem in the result. No parameter has such a name. */
const RESULT = '(result)';

/** Calling one of a provider's functions. */
export class FunctionSession {
  /** The parameters. The variadic one is a list. */
  readonly fields: Fields;
  readonly resultType: ValueType;
  private readonly names: string[];
  private readonly variadic?: [string, AnyField];

  constructor(
    readonly definition: AnyFunction,
    private readonly calls: Calls,
  ) {
    this.names = Object.keys(definition.parameters);
    this.variadic = Object.entries(definition.variadic ?? {})[0];
    const rest = this.variadic && {
      [this.variadic[0]]: { kind: 'list', element: this.variadic[1], options: {} } as const,
    };
    this.fields = { ...definition.parameters, ...rest };
    this.resultType = typeOf(definition.returns);
  }

  argumentType(position: number): ValueType {
    const field = Object.values(this.definition.parameters)[position] ?? this.variadic?.[1];
    if (!field) throw new Error(`this function takes ${this.names.length} arguments`);
    return typeOf(field);
  }

  async call(args: Value[]): Promise<FunctionOutcome> {
    const call = this.calls.start();
    const work = async (): Promise<Value> => {
      const named = Object.fromEntries(this.names.map((name, position) => [name, args[position]]));
      if (this.variadic) named[this.variadic[0]] = args.slice(this.names.length);
      const given = call.values.give<never>(this.fields, call.validConfig(this.fields, named));
      const returned = await this.definition.call(given, { signal: call.context.signal });
      if (returned === undefined) throw new Error('the provider returned no result');
      return call.values.takeValue(this.definition.returns, returned, [RESULT]);
    };
    const { value, diagnostics } = await call.run(work, () => null);
    const error = diagnostics.find(isError);
    return error ? { failure: this.failureOf(error) } : { result: value };
  }

  private failureOf({ path = [], ...error }: Diagnostic): { text: string; argument?: number } {
    const [name, index, ...deeper] = path;
    const isRest = name !== undefined && name === this.variadic?.[0] && typeof index === 'number';
    const position = isRest ? this.names.length + index : this.names.indexOf(String(name));
    // Terraform names the parameter itself.
    const place = pathText(isRest ? deeper : path.slice(position === -1 && name !== RESULT ? 0 : 1));
    return {
      text: describeDiagnostic({ ...error, path: place ? [place] : [] }),
      argument: position === -1 ? undefined : position,
    };
  }
}
