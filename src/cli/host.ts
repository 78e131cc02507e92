import { mkdir, readdir, readFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { Miniflare, type MiniflareOptions, Response, type WorkerOptions } from 'miniflare'
import { parse } from 'smol-toml'
import { isDiskFull } from './local/disk.ts'
import { migrate } from './migrate.ts'

export interface HostOptions {
  /** The package's folder, which holds `wrangler.toml`, `migrations/` and `dist/`. */
  root: string
  /** Where D1, R2 and the journals are kept. */
  dir: string
  /** 0 takes a free one. */
  port: number
  variables: Record<string, string>
  /** Miniflare options laid over those that `wrangler.toml` gives. */
  overrides?: Partial<MiniflareOptions & WorkerOptions>
}

export interface Host {
  url: string
  miniflare: Miniflare
  /** Runs the cron handler as if the time were `at`. */
  sweep(at?: number): Promise<void>
  stop(): Promise<void>
}

interface WranglerConfig {
  name: string
  main: string
  compatibility_date: string
  compatibility_flags: string[]
  d1_databases: [{ binding: string; database_name: string; migrations_dir: string }]
  r2_buckets: [{ binding: string; bucket_name: string }]
  durable_objects: { bindings: { name: string; class_name: string }[] }
}

const LOOPBACK = '127.0.0.1'

/**
 * What one workerd is given to hold. Its SQLite runs out of memory at about 2,850 open objects, and
 * its heap at about 700 MiB of text that is not all Latin-1. The rest is room for flights to grow.
 */
const CAPACITY = { flights: 2000, bytes: 192 * 1024 * 1024 }

/** Lets workerd's allocator keep a cache for each core, which glibc's own use of `rseq` prevents. */
const GLIBC_TUNABLES = 'glibc.pthread.rseq=0'

/** Migrates the local storage, and then runs the built worker on workerd. */
export async function startHost({
  root,
  dir,
  port,
  variables,
  overrides,
}: HostOptions): Promise<Host> {
  const toml = await readFile(join(root, 'wrangler.toml'), 'utf8')
  const config = parse(toml) as unknown as WranglerConfig
  const [database] = config.d1_databases
  const [bucket] = config.r2_buckets
  const scriptPath = overrides?.scriptPath ?? join(root, config.main)
  const folder = dirname(scriptPath)
  const wasm = (await readdir(folder)).filter((name) => name.endsWith('.wasm'))
  const objects = config.durable_objects.bindings.map(({ name, class_name: className }) => [
    name,
    { className, useSQLite: true },
  ])
  const shared = {
    compatibilityDate: config.compatibility_date,
    d1Databases: { [database.binding]: database.database_name },
    defaultPersistRoot: dir,
    cf: false,
    cache: false,
    host: LOOPBACK,
    port: 0,
  }
  const { handleStructuredLogs, handleRuntimeStdio } = overrides ?? {}
  // Miniflare starts workerd with this process's environment.
  process.env.GLIBC_TUNABLES ??= GLIBC_TUNABLES
  await mkdir(dir, { recursive: true })
  await migrate(
    { ...shared, handleStructuredLogs, handleRuntimeStdio },
    join(root, database.migrations_dir),
  )
  const miniflare = new Miniflare({
    ...shared,
    name: config.name,
    // Listed here, since Miniflare would parse the whole bundle to find them.
    modules: [
      { type: 'ESModule', path: scriptPath },
      ...wasm.map((name) => ({ type: 'CompiledWasm', path: join(folder, name) })),
    ],
    modulesRoot: folder,
    compatibilityFlags: config.compatibility_flags,
    r2Buckets: { [bucket.binding]: bucket.bucket_name },
    bindings: { CAPACITY, ...variables },
    unsafeTriggerHandlers: true,
    // Or every call to a provider would pass through a second worker. No caller's headers are sent on.
    stripCfConnectingIp: false,
    // Callers reach the worker itself, and not Miniflare's entry worker with its debugging routes.
    unsafeDirectSockets: [{ host: LOOPBACK, port }],
    ...overrides,
    serviceBindings: {
      DISK: async () => Response.json({ isFull: await isDiskFull(dir) }),
      ...overrides?.serviceBindings,
    },
    durableObjects: { ...Object.fromEntries(objects), ...overrides?.durableObjects },
  } as MiniflareOptions)
  try {
    return {
      url: (await miniflare.unsafeGetDirectURL()).origin,
      miniflare,
      async sweep(at: number = Date.now()): Promise<void> {
        const response = await miniflare.dispatchFetch(
          `http://localhost/cdn-cgi/handler/scheduled?time=${at}`,
        )
        const outcome = await response.text()
        if (!response.ok) throw new Error(`The sweep failed: ${outcome}`)
      },
      stop: () => miniflare.dispose(),
    }
  } catch (error) {
    await miniflare.dispose().catch(() => {})
    throw error
  }
}
