export interface PluginOptions {
  /** The only places where plugins without a source are looked for. */
  readonly folders: readonly string[];
  /** Holds a working folder for each app's plugins. */
  readonly workFolder: string;
  /** Holds the providers that were fetched. Without it, none can be. */
  readonly packageFolder?: string;
}
