import type { VNode } from 'preact'
import { usd } from '../../client/amounts.ts'
import type { Cap } from '../../contract/caps.ts'
import { useSession } from '../session.ts'
import type { Tone } from './badge.tsx'

const NEARLY = 0.8

/** What has been spent this month, and of how much if there is a cap. */
export function CapMeter({ cap }: { cap: Cap }): VNode {
  const { monthlyBudgetUsd: most, spentUsd, reservedUsd } = cap
  if (most === null) return <span class="cap-meter">{usd(spentUsd)}, no cap</span>
  const share = spentUsd >= most ? 1 : spentUsd / most
  const tone: Tone = share === 1 ? 'bad' : share >= NEARLY ? 'warn' : 'live'
  return (
    <span class="cap-meter" data-tone={tone}>
      <span>
        {usd(spentUsd)} of {usd(most)}
        {share === 1 && ', used up'}
      </span>
      <progress value={share} max={1} aria-hidden="true" />
      {reservedUsd > 0 && <small>{usd(reservedUsd)} is held for open calls</small>}
    </span>
  )
}

/** The caps that this key's flights must stay within, if there are any. */
export function OwnCaps(): VNode | null {
  const { caps, tenant } = useSession().me
  const named: [string, Cap][] = [
    ['Your key', caps.key],
    [tenant, caps.tenant],
  ]
  const capped = named.filter(([, cap]) => cap.monthlyBudgetUsd !== null)
  if (capped.length === 0) return null
  return (
    <dl class="facts">
      {capped.map(([name, cap]) => (
        <div key={name}>
          <dt>{name} this month</dt>
          <dd>
            <CapMeter cap={cap} />
          </dd>
        </div>
      ))}
    </dl>
  )
}
