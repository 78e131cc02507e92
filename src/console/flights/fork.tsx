import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import { count, usd } from '../../client/amounts.ts'
import type { FlightClient } from '../../client/client.ts'
import { type DryRun, type Flight, isOver } from '../../contract/flight.ts'
import type { FlightNode } from '../../contract/node.ts'
import { formatPath } from '../../contract/parse.ts'
import type { PlanNode } from '../../contract/plan-node.ts'
import type { ForkRequest } from '../../contract/requests.ts'
import { nodesOfRound } from '../../flight-log/groups.ts'
import { fillerOf } from '../../flight-log/independence.ts'
import { outlineOf } from '../../flight-log/outline.ts'
import { useDraft } from '../drafts.ts'
import { numberOf } from '../format.ts'
import { useLoad, useSettled } from '../hooks.ts'
import { bindingsOf, SeatFields, type SeatValues } from '../launch/seats.tsx'
import { go, href } from '../router.ts'
import { useMay } from '../session.ts'
import { BudgetField } from '../ui/budget-field.tsx'
import { Dialog, Opener } from '../ui/dialog.tsx'
import { binder, SelectField, TextField } from '../ui/form.tsx'
import { Icon } from '../ui/icon.tsx'
import { Facts, Fold } from '../ui/page.tsx'
import { useProviderCheck } from '../ui/providers.ts'
import { Notice } from '../ui/states.tsx'
import { faultInWords, faultsOf } from '../ui/wording.ts'
import { hasSeat, namesOf, nodeOf, oneRunOf } from './nodes.tsx'
import { planOf } from './use-plan.ts'

interface Props {
  flight: Flight
  from?: string
}

function withBodies(nodes: PlanNode[]): PlanNode[] {
  return nodes.flatMap((node) => (node.actor === 'group' ? withBodies(node.body.nodes) : node))
}

/** Each seat and what fills it. Only the plan has the seats of a group that never started. */
function useSeats(flight: Flight): SeatValues {
  const hasGroups = flight.nodes.some(({ actor }) => actor === 'group')
  const { value: plan } = useLoad(
    async (client) => hasGroups && planOf(client, flight.id),
    [flight.id],
  )
  const nodes = [...(plan && plan.format !== 1 ? withBodies(plan.nodes) : []), ...flight.nodes]
  return new Map(nodes.filter(hasSeat).map((node) => [node.seat, fillerOf(node) ?? '']))
}

/** The nodes at which the fork starts, and what filled each: the chosen one, or those that broke off. */
function startingNodes(flight: Flight, from: string): SeatValues {
  const chosen = nodeOf(flight, from)
  const wasCut = ({ status, attempts }: FlightNode): boolean =>
    status === 'failed' ||
    (status === 'skipped' && attempts.length > 0 && flight.status !== 'landed')
  const nodes = chosen ? [chosen] : nodesOfRound(flight).filter(wasCut)
  return new Map(
    nodes.flatMap((node) => {
      const run = oneRunOf(flight, node)
      return hasSeat(run) ? [[node.nodeId, fillerOf(run) ?? '']] : []
    }),
  )
}

function Estimate({ flight, plan }: { flight: Flight; plan: DryRun }): VNode {
  const reused = new Set(plan.reused)
  const own = flight.nodes.filter(({ actor }) => actor !== 'group')
  // A group that never started has no nodes in the flight to stand for it.
  const again = flight.nodes.filter(
    (node) => !reused.has(node.nodeId) && (node.actor !== 'group' || node.startedAt === null),
  )
  const figures = {
    'Calls, at most': count(plan.calls),
    'Cost, with no retries':
      plan.costEstimateUsd === null ? usd(null) : `up to ${usd(plan.costEstimateUsd)}`,
    'Reused for nothing': `${count(own.filter(({ nodeId }) => reused.has(nodeId)).length)} of ${count(own.length)}`,
  }
  return (
    <>
      <p>
        <strong>Runs again:</strong> {namesOf(again) || 'only the decision'}
      </p>
      <Facts of={figures} />
    </>
  )
}

function Preview({ flight, request }: { flight: Flight; request: ForkRequest }): VNode {
  const asked = JSON.stringify(request)
  const settled = useSettled(asked, 250)
  const { value, error } = useLoad(
    (client) => client.dryRunFork(flight.id, JSON.parse(settled)),
    [settled],
  )
  const isCurrent = asked === settled
  return (
    <section aria-label="What it will run" class="fork-preview">
      <Notice tone={isCurrent && error ? 'warn' : 'live'}>
        {isCurrent && value && <Estimate flight={flight} plan={value} />}
        {isCurrent &&
          faultsOf(error).map(({ message }) => (
            <p key={message}>{faultInWords({ path: '', message })}</p>
          ))}
        {!(isCurrent && (value || error)) && <p class="muted">Working out what will run…</p>}
      </Notice>
    </section>
  )
}

function ForkDialog({ flight, from = '', onClose }: Props & { onClose(): void }): VNode {
  const blank = useMemo(
    () => ({ from, budgetUsd: '', nodes: new Map() as SeatValues, seats: new Map() as SeatValues }),
    [from],
  )
  const [values, setValues, draft] = useDraft(`fork ${flight.id} ${from}`, blank)
  const bind = binder(values, setValues)
  const checkProviders = useProviderCheck()
  const [seats, starting] = [useSeats(flight), startingNodes(flight, values.from)]
  const request = {
    from: values.from || undefined,
    nodes: bindingsOf(values.nodes, starting),
    seats: bindingsOf(values.seats, seats),
    budgetUsd: numberOf(values.budgetUsd),
  }
  const act = async (client: FlightClient): Promise<void> => {
    const fork = await client.fork(flight.id, request, { idempotencyKey: draft.revision })
    go(href('flights', fork.id))
  }
  return (
    <Dialog title="Fork this flight" verb="Launch the fork" {...{ act, draft, onClose }}>
      <p class="muted">
        A new flight runs the chosen node and all below it, and reuses the rest. People are asked
        again.
      </p>
      <SelectField
        label="Run again from"
        blank="Whatever did not finish"
        options={outlineOf(flight).map(({ node }) => node.nodeId)}
        {...bind('from')}
      />
      <div class="fields">
        {[...starting].map(([nodeId, filler]) => (
          <TextField
            key={nodeId}
            label={`Model for ${nodeId}`}
            hint="For this node alone"
            path={formatPath(['nodes', nodeId])}
            placeholder={filler}
            warning={checkProviders(values.nodes.get(nodeId))}
            value={values.nodes.get(nodeId)}
            onValue={(value) =>
              setValues({ ...values, nodes: new Map(values.nodes).set(nodeId, value) })
            }
          />
        ))}
        <BudgetField inherited={flight.budgetUsd} {...bind('budgetUsd')} />
      </div>
      {seats.size > 0 && (
        <Fold summary="Change a whole seat, and run all of its nodes again" open={!!request.seats}>
          <SeatFields
            seats={seats}
            values={values.seats}
            onChange={(next) => setValues({ ...values, seats: next })}
          />
        </Fold>
      )}
      <Preview flight={flight} request={request} />
    </Dialog>
  )
}

export function Fork({ flight, from }: Props): VNode | null {
  if (!useMay('fly') || flight.locked || !isOver(flight)) return null
  const label = (
    <>
      <Icon name="fork" />
      {from ? 'Fork from here' : 'Fork'}
    </>
  )
  return <Opener label={label}>{(onClose) => <ForkDialog {...{ flight, from, onClose }} />}</Opener>
}
