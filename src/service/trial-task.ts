import type { Flight } from '../contract/flight.ts'
import type { Judgement, TrialResult } from '../contract/trial.ts'
import { type Grade, gradeByRule, gradeByScript, gradedBy } from '../trial/grading.ts'
import { type JudgeReply, judgeRequest } from '../trial/judging.ts'
import { type ArmReading, type Ended, excerpt, judgementOf, resultOf } from '../trial/results.ts'
import { kindOfArm } from '../trial/slots.ts'
import { type ArmHead, pairsOf, requestOf } from '../trial/spec.ts'
import { JUDGE_CATALOG } from './trial-intent.ts'
import type { Turn } from './trial-turn.ts'

/** A grader may take as long as many launches, and a turn's CPU time is limited too. */
const STEPS_OF_A_GRADE = 3

/** Flies one task on every arm, and has it graded or judged. Jobs that have ended are only read. */
export async function flyTask(turn: Turn, index: number): Promise<TrialResult> {
  const { storage, flights, signal } = turn
  const { spec } = storage
  const task = storage.task(index)
  const { task: text, sources } = task
  const size = (sources ?? []).reduce((sum, source) => sum + source.text.length, text.length)
  const method = gradedBy(task, spec.grader)

  function grade(flight: Flight): Grade | Promise<Grade> {
    if (spec.grader === null) return gradeByRule(task.expected, flight)
    turn.step(STEPS_OF_A_GRADE)
    return gradeByScript(spec.grader, task, flight, signal)
  }

  async function read(flight: Flight, arm: number): Promise<ArmReading> {
    const whole = flight.output ?? ''
    const output = excerpt(whole)
    const isGraded = method !== 'judges' && flight.verdict !== 'rejected'
    if (method === 'judges') storage.saveOutput(index, arm, whole)
    return {
      output,
      outputCut: output.length < whole.length,
      grade: isGraded ? await grade(flight) : null,
    }
  }

  function flyArm(head: ArmHead, arm: number): Promise<Ended<ArmReading>> {
    const request = requestOf(head)
    return flights.fly({
      job: `${index}/arm/${arm}`,
      kind: kindOfArm(arm),
      ownUsd: request.budgetUsd ?? null,
      isJudge: false,
      catalog: storage.catalog(arm),
      request: () => ({ ...request, task: text, sources }),
      size,
      read: (flight) => read(flight, arm),
    })
  }

  const jobs = await turn.all(spec.arms.map(flyArm))
  let stopped = jobs.find(({ ending }) => ending.leftOut)?.ending.leftOut ?? null

  async function judge(
    model: string,
    at: number,
    first: number,
    second: number,
  ): Promise<Judgement> {
    const outputs = (): [string, string] => [
      storage.output(index, first),
      storage.output(index, second),
    ]
    const job = await flights.fly({
      job: `${index}/judge/${at}/${first}/${second}`,
      kind: `judge/${at}`,
      ownUsd: null,
      isJudge: true,
      catalog: JUDGE_CATALOG,
      request: () => judgeRequest(spec, model, task, outputs()),
      size,
      read: async ({ data }): Promise<JudgeReply> => {
        const { better, reason } = data as JudgeReply
        return { better, reason: excerpt(reason) }
      },
    })
    stopped ??= job.ending.leftOut
    const nameOf = (arm: number): string => (spec.arms[arm] as ArmHead).name
    return judgementOf({ judge: model, first: nameOf(first), second: nameOf(second) }, job)
  }

  const landed = jobs.flatMap(({ ending }, arm) => (ending.status === 'landed' ? arm : []))
  // Outputs that are the same are a tie, for which nobody need be paid.
  const pairs = pairsOf(method === 'judges' && !stopped ? landed : []).filter(
    ({ arm, against }) => storage.output(index, arm) !== storage.output(index, against),
  )
  const judgements = await turn.all(
    pairs.flatMap(({ arm, against }) =>
      spec.judges.flatMap((model, at) => [
        judge(model, at, against, arm),
        judge(model, at, arm, against),
      ]),
    ),
  )
  return resultOf(spec, { index, task, jobs, judgements, stopped })
}
