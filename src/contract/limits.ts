const KiB = 1024
const MiB = 1024 * KiB
const MINUTE = 60_000
const HOUR = 60 * MINUTE

/** Every limit that a caller can meet. Sizes are UTF-8 bytes. `docs/limits.md` explains them. */
export const LIMITS = {
  requestBytes: 24 * MiB,
  taskBytes: MiB,
  metadataBytes: 16 * KiB,
  topologyBytes: 256 * KiB,
  pushedFiles: 500,
  pushedBytes: 4 * MiB,
  templateBytes: 64 * KiB,
  allTemplatesBytes: 4 * MiB,
  nodes: 256,
  edges: 2048,
  rounds: 10,
  items: 1000,
  useDepth: 4,
  usedNodes: 1024,
  flightNodes: 10_000,
  scriptBytes: 64 * KiB,
  schemaBytes: 64 * KiB,
  fallbacks: 8,
  tools: 32,
  routes: 500,
  webhooks: 16,
  sources: 5000,
  sourceBytes: 1.5 * MiB,
  allSourcesBytes: 16 * MiB,
  earlierBytes: 2 * MiB,
  passageBytes: 96 * KiB,
  citedFiles: 200,
  outputBytes: 512 * KiB,
  allOutputsBytes: 16 * MiB,
  patchBytes: 16 * MiB,
  allPatchesBytes: 256 * MiB,
  promptBytes: 6 * MiB,
  /** From this size, text that nodes share is laid out for a provider's prompt cache. */
  sharedPromptBytes: 16 * KiB,
  promptsInAirBytes: 24 * MiB,
  toolCallsPerTurn: 32,
  modelCalls: 5000,
  trialTasks: 1000,
  trialArms: 8,
  allArmsBytes: 128 * KiB,
  expectedBytes: 64 * KiB,
  trialJudges: 5,
  trialConcurrency: 16,
  recentTasks: 200,
  /** Of a task or an output, in a trial's results. */
  excerptBytes: 32 * KiB,
  waitSeconds: 600,
  importedAtOnce: 100,
  importedObjectBytes: 128 * MiB,
  importedKeys: 100,
  pageSize: 200,
  searchLength: 1000,
  timeoutMs: 90 * 24 * HOUR,
} as const

export const DEFAULTS = {
  /** The most that a reply may take where nothing says otherwise, if its model allows as much. */
  maxOutputTokens: 64_000,
  patienceMs: { busy: 10 * MINUTE, unreachable: MINUTE },
  maxToolTurns: 16,
  /** Above this much of sources, an ultra plan searches them. */
  ultraWholeBytes: 256 * KiB,
  trialConcurrency: 8,
  recentTasks: 30,
  minQuoteLength: 12,
  pageSize: 50,
  timeoutMs: { model: 10 * MINUTE, agent: HOUR, person: 7 * 24 * HOUR },
} as const

export function formatBytes(bytes: number): string {
  return bytes >= MiB ? `${bytes / MiB} MiB` : `${bytes / KiB} KiB`
}
