import { useLayoutEffect, useRef } from 'preact/hooks'
import type { Source } from '../../contract/requests.ts'
import { type Draft, useDraft } from '../drafts.ts'
import { href, type Params } from '../router.ts'
import { BLANK_ORDER, type Order } from './order.ts'

const NO_SOURCES: Source[] = []
const NO_CHOICE = href('launch')

interface KeptOrder {
  order: Order
  setOrder(order: Order): void
  sources: Source[]
  setSources(sources: Source[]): void
  draft: Draft
}

/** The launch form's draft. Its sources are kept apart, or each keystroke would write them again. */
export function useOrder({ topology, ultra }: Params): KeptOrder {
  const [order, setOrder, typed] = useDraft('launch', BLANK_ORDER)
  const [sources, setSources, files] = useDraft('launch sources', NO_SOURCES)
  const [keptChoice, keepChoice, chosen] = useDraft('launch choice', NO_CHOICE)
  const isKept = typed.isKept || files.isKept
  const choice = href('launch', '', { topology, ultra })
  const isArriving = useRef(true)
  // The choice is in the address, and a draft that came back without it would fly another topology.
  useLayoutEffect(() => {
    if (isArriving.current && isKept && choice === NO_CHOICE) location.replace(keptChoice)
    else if (isKept && choice !== keptChoice) keepChoice(choice)
    isArriving.current = false
  }, [choice, isKept])
  const parts = [typed, files, chosen]
  const draft = {
    isKept,
    revision: parts.map((part) => part.isKept && part.revision).join(),
    discard(): void {
      for (const part of parts) part.discard()
    },
  }
  return { order, setOrder, sources, setSources, draft }
}
