import type { Era } from '../era.js';
import type { Message, MessageName } from '../messages.js';

/** A request of a few megabytes could otherwise earn an answer of hundreds. */
const MAX_FAULTS = 1000;

/** Collects the rules that a message breaks, in Diego's words and order. */
export class Faults {
  readonly texts: string[] = [];
  /** How many actions enclose the one being checked. */
  depth = 0;

  constructor(readonly era: Era) {}

  add(text: string): void {
    if (this.texts.length < MAX_FAULTS) this.texts.push(text);
  }

  invalid(field: string): void {
    this.add(`Invalid field: ${field}`);
  }

  invalidIf(broken: boolean, field: string): void {
    if (broken) this.invalid(field);
  }

  /** A nested message that must be there. */
  required<Value>(field: string, value: Value | undefined, rule: Rule<Value>): void {
    if (value) rule(value, this);
    else this.invalid(field);
  }

  /** If the nested message has faults, names its field ahead of them. */
  under<Value>(field: string, value: Value | undefined, rule: Rule<Value>): void {
    if (!value) return;
    const start = this.texts.length;
    rule(value, this);
    if (this.texts.length > start) this.texts.splice(start, 0, `Invalid field: ${field}`);
  }

  /** The faults of a nested message, for a caller that reports them in its own way. */
  of<Value>(value: Value, rule: Rule<Value>): string[] {
    const nested = new Faults(this.era);
    rule(value, nested);
    return nested.texts;
  }
}

export type Rule<Value> = (value: Value, faults: Faults) => void;

export type Rules = { [Name in MessageName]?: Rule<Message<Name>> };
