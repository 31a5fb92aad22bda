import * as z from 'zod';
import type { Scope } from './scope.js';

export const ROLES = ['admin', 'reader', 'deployer', 'cell', 'router'] as const;
export type Role = (typeof ROLES)[number];

/** One route under /api/v1. The server checks with it, the client is typed by it, and it describes itself. */
export interface Endpoint<Input extends z.ZodType = z.ZodType, Output extends z.ZodType = z.ZodType> {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** A segment such as `:app` is the input's field of that name. */
  path: string;
  summary: string;
  /** Who may call it besides an admin and, as `scope` says, a deployer. */
  roles: readonly Exclude<Role, 'deployer'>[];
  scope: Scope<z.output<Input>>;
  /**
   * An object. Fields that are not in the path go in a JSON body, or in the query string for GET, DELETE and uploads,
   * where they arrive as text.
   */
  input: Input;
  /** For `lines`, the schema of each line. */
  output: Output;
  /** The request's body is raw bytes. */
  upload?: true;
  /** What the response holds, if not one JSON value: a JSON value on each line for as long as it lasts, or raw bytes. */
  responds?: 'lines' | 'bytes';
}

export function endpoint<Input extends z.ZodType, Output extends z.ZodType>(
  definition: Endpoint<Input, Output>,
): Endpoint<Input, Output> {
  return definition;
}

export function takesJsonBody({ method, upload }: Endpoint): boolean {
  return !upload && (method === 'POST' || method === 'PUT');
}

/** The body of every response whose status is 400 or more. */
export const failure = z.object({ error: z.object({ type: z.string(), message: z.string() }) });
