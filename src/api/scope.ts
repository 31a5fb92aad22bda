// What a route concerns, which decides whether a deployer may call it. `roles` decides that for everyone else.

/** Something that a request names. One whose name is left out belongs to no deployer. */
export type Subject =
  | { readonly kind: 'app'; readonly name: string | undefined }
  | { readonly kind: 'run' | 'volume-operation' | 'lrp' | 'task'; readonly name: string }
  /** An LRP whose instances the caller enters, and so must have the rights to deploy. */
  | { readonly kind: 'inside'; readonly name: string };

/** A deployer may call the route if all that the request names belongs to its apps. */
export interface Naming<Input> {
  subjects(input: Input): readonly Subject[];
}

/**
 * - `cluster`: no deployer may call it.
 * - `open`: it tells nothing of any app, and changes none.
 * - `filtered`: its handler keeps a deployer to its own apps. Prefer a `Naming`, which is checked before the handler.
 */
export type Scope<Input = never> = 'cluster' | 'open' | 'filtered' | Naming<Input>;

export const appNamed = (name: string | undefined): Subject => ({ kind: 'app', name });

/** For `APP` or `APP/SERVICE`. */
export const appOfName = (name: string): Subject => appNamed(name.split('/')[0]);

export const ofApp: Naming<{ app?: string }> = { subjects: ({ app }) => [appNamed(app)] };

export const ofId = (kind: 'run' | 'volume-operation'): Naming<{ id: string }> => ({
  subjects: ({ id }) => [{ kind, name: id }],
});

export const ofGuid = (kind: 'lrp' | 'task'): Naming<{ guid: string }> => ({
  subjects: ({ guid }) => [{ kind, name: guid }],
});

export const nameOfScope = (scope: Scope): string => (typeof scope === 'string' ? scope : 'named');
