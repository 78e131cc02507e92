import type { Page } from '../contract/fields.ts'
import { parse } from '../contract/parse.ts'
import { Problem } from '../contract/problem.ts'
import type { Trial, TrialDryRun, TrialResult } from '../contract/trial.ts'
import { ResultQuery, TrialQuery, TrialWaitQuery } from '../contract/trial-request.ts'
import { signerOf } from '../flight/signing.ts'
import { log, logError } from '../logger.ts'
import { retryWrite } from '../store/db.ts'
import * as store from '../store/trials.ts'
import { newProgress, summarize } from '../trial/progress.ts'
import { type Entry, inputEntries } from '../trial/storage.ts'
import { iso } from '../util/ids.ts'
import { allow, notFound, type Principal } from './access.ts'
import type { Deps } from './deps.ts'
import { requireDiskSpace } from './health.ts'
import { idempotencyOf, refuseIfReused } from './idempotency.ts'
import { planTrial, type TrialPlan } from './trial-plan.ts'

/** One call to an object carries at most 32 MiB. */
const LOAD_LENGTH = 3_000_000
const CANCEL_WAIT_SECONDS = 30
const MOST_WOKEN = 200

export async function dryRunTrial(
  deps: Deps,
  principal: Principal,
  body: unknown,
): Promise<TrialDryRun> {
  allow(principal, 'fly')
  return (await planTrial(deps, principal, body)).dryRun
}

async function load({ env }: Deps, plan: TrialPlan): Promise<void> {
  const object = env.TRIALS.getByName(plan.spec.id)
  let [entries, length]: [Entry[], number] = [[], 0]
  for (const entry of inputEntries(plan)) {
    entries.push(entry)
    length += entry[1].length
    if (length < LOAD_LENGTH) continue
    await object.load(entries)
    ;[entries, length] = [[], 0]
  }
  await object.load(entries, { ...newProgress(plan.spec), floorsUsd: plan.floorsUsd })
}

/** Gives the id of a trial that D1 has accepted, and that will therefore end. */
export async function startTrial(
  deps: Deps,
  principal: Principal,
  body: unknown,
  idempotencyKey?: string,
): Promise<string> {
  allow(principal, 'fly')
  const { db, config, env } = deps
  const { tenant } = principal
  await signerOf(config)
  const idempotency = await idempotencyOf(idempotencyKey, ['trial', body])
  const firstId = async (): Promise<string | undefined> => {
    const first = idempotency && (await store.findTrialByKey(db, tenant, idempotency.key))
    if (!first) return undefined
    refuseIfReused(first, idempotency)
    return first.id
  }
  const earlier = await firstId()
  if (earlier) return earlier
  const plan = await planTrial(deps, principal, body)
  const { spec, armHashes } = plan
  await requireDiskSpace(env)
  await load(deps, plan)
  const row: store.TrialRow = {
    ...{ id: spec.id, tenant, status: 'running', endedAt: null, armHashes },
    idempotencyKey: idempotency?.key ?? null,
    requestHash: idempotency?.requestHash ?? null,
    trial: summarize(spec, newProgress(spec)),
  }
  await retryWrite(() => store.insertTrial(db, row)).catch(async (error) => {
    // A write whose answer was lost has still started the trial, and the caller must be told so.
    if (!(await store.findTrial(db, row))) throw error
  })
  // Of two starts at once under one key, D1 took one. The other's object empties itself unused.
  const id = (await firstId()) ?? spec.id
  log('trial.started', { trialId: id, tenant })
  return id
}

async function findTrial({ db }: Deps, { tenant }: Principal, id: string): Promise<store.TrialRow> {
  const row = await store.findTrial(db, { tenant, id })
  if (!row) throw notFound('trial')
  return row
}

/** From D1 once it has ended, and until then from its object, which this also sets to work. */
export async function getTrial(
  deps: Deps,
  principal: Principal,
  id: string,
  query: unknown,
): Promise<Trial> {
  allow(principal, 'read')
  const { wait } = parse(TrialWaitQuery, query)
  const { trial } = await findTrial(deps, principal, id)
  if (trial.status !== 'running') return trial
  try {
    const live = await deps.env.TRIALS.getByName(id).view(wait)
    if (live) return live as Trial
    // An object writes its ending before it empties itself. So this write does nothing, unless the
    // database was restored without the object, and the trial would otherwise be running for ever.
    const stopped = {
      code: 'cancelled',
      message: 'Its working state was lost, as in a restore.',
    } as const
    await store.saveTrial(deps.db, {
      ...trial,
      status: 'cancelled',
      stopped,
      endedAt: iso(Date.now()),
    })
  } catch (error) {
    // The trial goes on, so an error here would tell its starter that nothing is being spent.
    logError('trial.view_failed', error, { trialId: id })
  }
  return (await findTrial(deps, principal, id)).trial
}

export function listTrials(
  { db }: Deps,
  principal: Principal,
  query: unknown,
): Promise<Page<Trial>> {
  allow(principal, 'read')
  return store.listTrials(db, principal.tenant, parse(TrialQuery, query))
}

export async function listResults(
  deps: Deps,
  principal: Principal,
  id: string,
  query: unknown,
): Promise<Page<TrialResult>> {
  allow(principal, 'read')
  const page = parse(ResultQuery, query)
  await findTrial(deps, principal, id)
  return store.listResults(deps.db, id, page)
}

/** Cancelling twice is harmless. A trial that finished first is a conflict. */
export async function cancelTrial(deps: Deps, principal: Principal, id: string): Promise<Trial> {
  allow(principal, 'fly')
  const { status } = await findTrial(deps, principal, id)
  if (status === 'running') await deps.env.TRIALS.getByName(id).cancel()
  const trial = await getTrial(deps, principal, id, { wait: CANCEL_WAIT_SECONDS })
  if (trial.status === 'finished') throw new Problem('trial_ended', 'The trial has already ended.')
  return trial
}

export async function endedTrial(
  deps: Deps,
  principal: Principal,
  id: string,
): Promise<store.TrialRow> {
  const row = await findTrial(deps, principal, id)
  if (row.status !== 'running') return row
  throw new Problem('trial_unfinished', 'The trial has not ended yet. Wait for it, or cancel it.')
}

/** Its flights stay, with their receipts. */
export async function deleteTrial(deps: Deps, principal: Principal, id: string): Promise<void> {
  allow(principal, 'admin')
  await store.eraseTrial(deps.db, await endedTrial(deps, principal, id))
}

/** An object's own alarm is what resumes a trial. This is for one whose alarm was lost. */
export async function wakeTrials({ db, env }: Deps): Promise<void> {
  const ids = await store.runningTrialIds(db, MOST_WOKEN)
  await Promise.all(ids.map((id) => env.TRIALS.getByName(id).wake()))
}
