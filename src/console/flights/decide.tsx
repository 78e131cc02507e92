import type { VNode } from 'preact'
import type { Flight, Wait } from '../../contract/flight.ts'
import { Vote } from '../../contract/outputs.ts'
import { isSplit } from '../../flight-log/groups.ts'
import { workFor } from '../../flight-log/verdict.ts'
import { useDraft } from '../drafts.ts'
import { useAction } from '../hooks.ts'
import { useMay, useSession } from '../session.ts'
import { Form, TextField } from '../ui/form.tsx'
import { Icon } from '../ui/icon.tsx'
import { Fold, useSome, When } from '../ui/page.tsx'
import { Failure, Needs, Notice } from '../ui/states.tsx'
import { Verbatim } from '../ui/verbatim.tsx'
import { RoundBallots } from './ballots.tsx'
import { Given, Inputs, OwnSource } from './inputs.tsx'
import { nodeOf } from './nodes.tsx'

interface Props {
  flight: Flight
  wait: Wait
}

function Ballot({ flight, wait }: Props): VNode {
  const [reason, setReason] = useDraft(`reason ${flight.id} ${wait.id}`, '')
  const { run, busy, error } = useAction()
  const cast = (vote?: string): Promise<void> =>
    run((client) =>
      client.decide(flight.id, { nodeId: wait.nodeId, vote: Vote.parse(vote), reason }),
    )
  // The reason is a text area, where Enter cannot approve by accident.
  return (
    <Form class="stack" error={error} onSubmit={cast}>
      <TextField
        label="Reason"
        path="reason"
        rows={2}
        required
        value={reason}
        onValue={setReason}
      />
      <Failure error={error} />
      <div class="row">
        <button type="submit" value="approve" class="primary" disabled={busy}>
          <Icon name="check" />
          Approve
        </button>
        <button type="submit" value="reject" disabled={busy}>
          <Icon name="close" />
          Reject
        </button>
      </div>
    </Form>
  )
}

function Split({ flight, wait }: Props): VNode {
  const [work, more] = useSome(workFor(flight, wait), 5)
  return (
    <>
      <div class="folds">
        <Fold summary="The task" open={work.length === 0}>
          <Verbatim text={flight.task} />
        </Fold>
        <OwnSource flight={flight} node={nodeOf(flight, wait.nodeId)} open={work.length === 0} />
        {work.map((input) => (
          <Given key={input.fromNode} {...{ flight, input }} open />
        ))}
        {more}
      </div>
      <RoundBallots flight={flight} groupId={wait.nodeId ?? undefined} round={wait.round ?? 1} />
    </>
  )
}

function titleOf(flight: Flight, wait: Wait): string {
  const { nodeId, round } = wait
  if (!isSplit(flight, wait)) return `${nodeId} needs a decision`
  return `The voters${nodeId === null ? '' : ` of ${nodeId}`} disagree${round ? ` in round ${round}` : ''}`
}

function Decision({ flight, wait }: Props): VNode {
  const { me } = useSession()
  const mayDecide = useMay('decide')
  const node = !isSplit(flight, wait) && nodeOf(flight, wait.nodeId)
  const title = titleOf(flight, wait)
  const invited = wait.deciders?.includes(me.name) ?? true
  return (
    <section class="card decision" data-tone="wait" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span class="muted">
          Expires <When at={wait.deadline} />. Silence never approves.
        </span>
      </header>
      {node ? <Inputs flight={flight} node={node} /> : <Split flight={flight} wait={wait} />}
      {!mayDecide && <Needs scope="decide" to="approve or reject" />}
      {mayDecide && invited && <Ballot flight={flight} wait={wait} />}
      {mayDecide && !invited && (
        <Notice>
          <p>{`Only ${wait.deciders?.join(' or ')} may decide this. Your key is named ${me.name}.`}</p>
        </Notice>
      )}
    </section>
  )
}

/** `first` is the wait that the inbox led to, which may be one of hundreds. */
export function Decisions({ flight, first }: { flight: Flight; first?: string }): VNode {
  const [waits, more] = useSome(
    flight.waits
      .filter(({ kind }) => kind === 'person')
      .toSorted((one, other) => Number(other.id === first) - Number(one.id === first)),
    3,
  )
  return (
    <>
      {waits.map((wait) => (
        <Decision key={wait.id} flight={flight} wait={wait} />
      ))}
      {more}
    </>
  )
}
