import { build } from 'esbuild';

/** Builds the page beside the command, which serves it. Resolves to the files that went into it. */
export async function buildDashboard() {
  const { metafile } = await build({
    entryPoints: [
      { in: 'src/dashboard/main.tsx', out: 'dashboard' },
      { in: 'src/dashboard/styles/all.css', out: 'dashboard' },
      { in: 'src/dashboard/index.html', out: 'index' },
      { in: 'src/dashboard/icon.svg', out: 'icon' },
    ],
    loader: { '.html': 'copy', '.svg': 'copy' },
    outdir: 'dist/cli/ui',
    bundle: true,
    minify: true,
    format: 'esm',
    target: ['chrome123', 'firefox120', 'safari17.5'],
    logLevel: 'warning',
    metafile: true,
  });
  return Object.keys(metafile.inputs);
}
