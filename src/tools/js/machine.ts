import variant from '@jitl/quickjs-wasmfile-release-sync'
import compiled from '@jitl/quickjs-wasmfile-release-sync/wasm'
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSContext,
} from 'quickjs-emscripten-core'
import { JS } from '../limits.ts'

const PAGES = JS.memoryBytes / 65_536

/** It starts at its full size, so a request to grow means that a script has used it up. */
class FixedMemory extends WebAssembly.Memory {
  exhausted = false

  constructor() {
    super({ initial: PAGES, maximum: PAGES })
  }

  override grow(pages: number): number {
    this.exhausted = true
    return super.grow(pages)
  }
}

export interface Machine {
  context: QuickJSContext
  memory: { readonly exhausted: boolean }
  /** Steps left. The build adds this counter (`meter.ts`), and the machine traps below zero. */
  fuel: WebAssembly.Global
}

/**
 * Only the collector frees a wasm memory, and a burst of runs would outpace it. So runs hand one
 * memory on, and hold it weakly, so that an isolate which has stopped running scripts gets it back.
 */
let spare: WeakRef<FixedMemory> | undefined

/** Lends a new QuickJS. It is dropped whole afterwards, so no handle needs disposing. */
export async function withMachine<T>(use: (machine: Machine) => T): Promise<T> {
  const memory = spare?.deref() ?? new FixedMemory()
  spare = undefined
  try {
    return use(await boot(memory))
  } finally {
    new Uint8Array(memory.buffer).fill(0)
    memory.exhausted = false
    spare = new WeakRef(memory)
  }
}

async function boot(memory: FixedMemory): Promise<Machine> {
  let fuel: unknown
  const quickjs = await newQuickJSWASMModuleFromVariant(
    newVariant(variant, {
      wasmMemory: memory,
      emscriptenModule: {
        // Synchronous, so that no other run can start, and need a memory, in the middle of this one.
        instantiateWasm(imports, onSuccess) {
          const instance = new WebAssembly.Instance(compiled, imports)
          fuel = instance.exports.fuel
          onSuccess(instance)
          return instance.exports
        },
      },
    }),
  )
  if (!(fuel instanceof WebAssembly.Global)) {
    throw new Error('This build of QuickJS does not count its steps, so it runs nothing.')
  }
  const runtime = quickjs.newRuntime({ maxStackSizeBytes: JS.stackBytes })
  return { context: runtime.newContext(), memory, fuel }
}
