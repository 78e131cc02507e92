import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import { waitName } from '../../client/labels.ts'
import type { Flight, Wait } from '../../contract/flight.ts'
import { Vote } from '../../contract/outputs.ts'
import { isSplit } from '../../flight-log/groups.ts'
import { seatsTaken } from '../../flight-log/seats-taken.ts'
import { useDraft } from '../drafts.ts'
import { useAction } from '../hooks.ts'
import { useMay, useSession } from '../session.ts'
import { Form, TextField } from '../ui/form.tsx'
import { Icon } from '../ui/icon.tsx'
import { useSome, When } from '../ui/page.tsx'
import { Failure, Needs, Notice } from '../ui/states.tsx'
import { Dossier } from './dossier.tsx'

interface Props {
  flight: Flight
  wait: Wait
}

/** The name of the draft that holds a reason until it has counted. */
export const reasonDraft = (flight: Flight, wait: Wait): string => `reason ${flight.id} ${wait.id}`

function Ballot({ flight, wait }: Props): VNode {
  const [reason, setReason, draft] = useDraft(reasonDraft(flight, wait), '')
  const { run, busy, error } = useAction()
  const cast = (vote?: string): Promise<void> =>
    run(async (client) => {
      await client.decide(
        flight.id,
        { waitId: wait.id, vote: Vote.parse(vote), reason },
        { brief: true },
      )
      draft.discard()
      // The outcome is at the top, and the next wait's buttons must not slide under the same thumb.
      scrollTo(0, 0)
    })
  // The reason is a text area, where Enter cannot approve by accident.
  return (
    <Form class="stack ballot" error={error} onSubmit={cast}>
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

function titleOf(flight: Flight, wait: Wait): string {
  const { nodeId, round } = wait
  if (!isSplit(flight, wait)) return `${nodeId} needs a decision`
  return `The voters${nodeId === null ? '' : ` of ${nodeId}`} disagree${round ? ` in round ${round}` : ''}`
}

function Decision({ flight, wait, bar }: Props & { bar?: string }): VNode {
  const mayDecide = useMay('decide')
  const title = titleOf(flight, wait)
  return (
    <section class="card decision" data-tone="wait" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span class="muted">
          Expires <When at={wait.deadline} />. Silence never approves.
        </span>
      </header>
      <Dossier flight={flight} wait={wait} />
      {!mayDecide && <Needs scope="decide" to="approve or reject" />}
      {mayDecide && !bar && <Ballot flight={flight} wait={wait} />}
      {mayDecide && bar && (
        <Notice>
          <p>{bar}</p>
        </Notice>
      )}
    </section>
  )
}

/** Why this key may not decide each wait that it may not. */
function useBars(flight: Flight): Map<Wait, string> {
  const { name, keyId } = useSession().me
  return useMemo(() => {
    const isOwn = (given: { keyId: string }): boolean => given.keyId === keyId
    const takenAt = seatsTaken({ ...flight, decisions: flight.decisions.filter(isOwn) })
    const bars = new Map<Wait, string>()
    for (const wait of flight.waits) {
      const [own] = takenAt(wait)
      if (wait.deciders?.includes(name) === false)
        bars.set(
          wait,
          `Only ${wait.deciders.join(' or ')} may decide this. Your key is named ${name}.`,
        )
      else if (own)
        bars.set(
          wait,
          `You decided ${waitName(own)}, and one key fills one seat. Somebody else must decide this.`,
        )
    }
    return bars
  }, [flight.waits, name, keyId])
}

/** `first` is the wait that the inbox led to, which may be one of hundreds. This key's own follow. */
export function Decisions({ flight, first }: { flight: Flight; first?: string }): VNode {
  const bars = useBars(flight)
  const rank = (wait: Wait): number => (wait.id === first ? 0 : bars.has(wait) ? 2 : 1)
  const all = flight.waits.filter(({ kind }) => kind === 'person')
  const [waits, more] = useSome(
    all.toSorted((one, other) => rank(one) - rank(other)),
    3,
  )
  return (
    <>
      {waits.map((wait) => (
        <Decision key={wait.id} flight={flight} wait={wait} bar={bars.get(wait)} />
      ))}
      {more}
    </>
  )
}
