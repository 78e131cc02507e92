import { build } from 'esbuild'

export interface ConsoleFile {
  type: string
  body: string
}

/** Bundles a worker into `outdir`, with the console's files inside it and its wasm beside it. */
export async function buildWorker(
  entry: string,
  outdir: string,
  consoleFiles: Record<string, ConsoleFile>,
): Promise<void> {
  await build({
    entryPoints: { index: entry },
    outdir,
    bundle: true,
    format: 'esm',
    target: 'es2023',
    conditions: ['workerd', 'worker', 'browser'],
    external: ['cloudflare:*'],
    loader: { '.wasm': 'copy' },
    define: { CONSOLE_FILES: JSON.stringify(consoleFiles) },
    minifyWhitespace: true,
    minifySyntax: true,
    logLevel: 'warning',
  })
}
