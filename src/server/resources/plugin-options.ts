export interface PluginOptions {
  /** The only places where plugins are looked for. */
  readonly folders: readonly string[];
  /** Holds a working folder for each app's plugins. */
  readonly workFolder: string;
}
