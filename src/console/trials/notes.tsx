import type { VNode } from 'preact'
import { Warnings } from '../launch/warnings.tsx'

export function Notes({ of }: { of: string[] }): VNode {
  return <Warnings of={of.map((message) => ({ message }))} />
}
