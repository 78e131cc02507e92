import type { ComponentChildren, VNode } from 'preact'
import { useCallback } from 'preact/hooks'
import { citation } from '../../client/amounts.ts'
import type { Flight } from '../../contract/flight.ts'
import type { FlightNode } from '../../contract/node.ts'
import type { Claim } from '../../contract/outputs.ts'
import { withParams } from '../router.ts'
import { Citations } from '../ui/citation.tsx'
import { nearestAbove } from './nodes.tsx'

export function claimsOf({ contract, data }: FlightNode): Claim[] {
  return contract === 'evidence' && data ? data.claims : []
}

/** Each researcher numbers its claims from E1, so an address names both. */
export const citeHref = ({ nodeId }: FlightNode, label: string): string =>
  withParams({ cite: label, of: nodeId })

export const claimLabelled = (node: FlightNode, label: string): Claim | undefined =>
  claimsOf(node)[Number(label.slice(1)) - 1]

interface Props {
  flight: Flight
  node: FlightNode
  children: ComponentChildren
}

/** Links the citations in what a node wrote. Below several researchers, `E3` could be any one's. */
export function Citing({ flight, node, children }: Props): VNode {
  const target = useCallback(
    (label: string) => {
      const [research, other] = nearestAbove(flight, node, (one) => claimsOf(one).length > 0)
      const claim = research && !other && claimLabelled(research, label)
      if (!claim) return undefined
      return { href: citeHref(research, label), title: `${claim.claim} (${citation(claim)})` }
    },
    [node, location.hash],
  )
  return <Citations.Provider value={target}>{children}</Citations.Provider>
}
