import type { VNode } from 'preact'
import { clip } from '../../util/text.ts'
import { Fold } from '../ui/page.tsx'
import { Verbatim } from '../ui/verbatim.tsx'

const SHORT = 80

/** A table's cell that opens to the whole text, for those who may read it and not edit it. */
export function LongText({ text }: { text: string }): VNode {
  const whole = <Verbatim text={text} />
  return text.length > SHORT ? <Fold summary={clip(text, SHORT)}>{whole}</Fold> : whole
}
