import { Fragment, type VNode } from 'preact'
import type { AttemptPrompt, PromptQuery } from '../../contract/prompt.ts'
import { useLoad } from '../hooks.ts'
import { Fold, useSome } from '../ui/page.tsx'
import { Await, Notice } from '../ui/states.tsx'
import { Copy } from '../ui/text.tsx'
import { Plain } from '../ui/verbatim.tsx'

type Part = [heading: string, text: string]

function partsOf({ system, messages, tools, mustAnswer, schema }: AttemptPrompt): Part[] {
  const json = (value: unknown): string => JSON.stringify(value, null, 2)
  const said = messages.flatMap((message): Part[] => {
    if (message.role === 'tool')
      return message.results.map(({ text, isError }) => [
        isError ? 'Tool error' : 'Tool result',
        text,
      ])
    const calls = (message.role === 'assistant' && message.toolCalls) || []
    return [
      [message.role, message.text],
      ...calls.map((call): Part => [`Call of ${call.name}`, call.arguments]),
    ]
  })
  const parts: Part[] = [
    ['System', system ?? ''],
    ...said,
    [mustAnswer ? 'Tools, not to be called' : 'Tools', tools.length > 0 ? json(tools) : ''],
    ['Enforced schema', schema ? json(schema) : ''],
  ]
  return parts.filter(([, text]) => text)
}

function Parts({ prompt }: { prompt: AttemptPrompt }): VNode {
  const [parts, more] = useSome(partsOf(prompt), 20)
  return (
    <div class="folds">
      {prompt.exact ? (
        <small class="muted">Exactly as it was sent to {prompt.model}.</small>
      ) : (
        <Notice tone="warn" title="This may not be exactly what was sent">
          <p>{prompt.caveat}</p>
        </Notice>
      )}
      {parts.map(([heading, text], at) => (
        <Fragment key={at}>
          <div class="row spread">
            <h4>{heading}</h4>
            <Copy text={text} />
          </div>
          <Plain text={text} />
        </Fragment>
      ))}
      {more}
    </div>
  )
}

interface Props extends PromptQuery {
  flightId: string
}

function Fetched({ flightId, node, attempt }: Props): VNode {
  const prompt = useLoad((client) => client.prompt(flightId, { node, attempt }), [node, attempt])
  return <Await of={prompt}>{(value) => <Parts prompt={value} />}</Await>
}

/** What one attempt was sent. It can be megabytes, so it is fetched when it is opened. */
export function Prompt(props: Props): VNode {
  return (
    <Fold summary="Its prompt">
      <Fetched {...props} />
    </Fold>
  )
}
