import MarkdownIt, { type Token } from 'markdown-it'
import { type ComponentChild, h } from 'preact'
import { withCitations } from './citation.tsx'
import { REORDERING, spelledOut } from './unseen.tsx'
import { Verbatim } from './verbatim.tsx'

// `reference` would swallow a line such as `[note]: …`, and `text_join` the backslash of `\d+\.`.
const parser = MarkdownIt({ html: false }).disable(['image', 'reference', 'text_join'])
parser.validateLink = (url: string): boolean => /^(https?:\/\/|mailto:)/i.test(url)

/** Past this depth, more nesting says nothing, and enough of it would overflow the stack. */
const MAX_DEPTH = 24

const DIFF = /^(diff --git |@@ -\d)/m

function attributesOf(token: Token): Record<string, unknown> {
  if (token.tag === 'ol') return { start: token.attrGet('start') ?? 1 }
  if (token.tag !== 'a') return {}
  // The title is the address itself, so that a link cannot pass for another.
  const href = token.attrGet('href')
  return { href, title: href, target: '_blank', rel: 'noopener noreferrer nofollow' }
}

function leafOf(token: Token): ComponentChild {
  switch (token.type) {
    case 'inline':
      return treeOf(token.children ?? [])
    case 'code_inline':
      return <code>{spelledOut(token.content, REORDERING)}</code>
    case 'fence':
    case 'code_block':
      return DIFF.test(token.content) ? (
        <Verbatim text={token.content} />
      ) : (
        <pre>{spelledOut(token.content, REORDERING)}</pre>
      )
    case 'softbreak':
    case 'hardbreak':
      return <br />
    case 'hr':
      return <hr />
    case 'text':
      return withCitations(token.content)
    case 'text_special':
      return token.markup
    default:
      return token.content
  }
}

/** In `__init__.py` and `a*b*c`, a model means the characters and not emphasis. */
function isLiteral({ markup }: Token, before: ComponentChild): boolean {
  return markup === '__' || (/^\*/.test(markup) && typeof before === 'string' && /\w$/.test(before))
}

function treeOf(tokens: Token[]): ComponentChild[] {
  const root: ComponentChild[] = []
  const open: { token: Token; outer: ComponentChild[] }[] = []
  let children = root
  for (const token of tokens.filter(({ hidden }) => !hidden)) {
    if (token.nesting === 0) children.push(leafOf(token))
    else if (token.nesting === 1) {
      open.push({ token, outer: children })
      if (open.length <= MAX_DEPTH) children = []
    } else {
      const { token: opener, outer } = open.pop() as (typeof open)[number]
      const { tag, markup } = opener
      if (outer === children) continue
      if (isLiteral(opener, outer.at(-1))) outer.push(markup, children, markup)
      else outer.push(h(tag, attributesOf(opener), children))
      children = outer
    }
  }
  return root
}

/** Whether there is a diff outside a fence, with or without headers. Its signs would be bullets. */
function hasBareDiff(tokens: Token[]): boolean {
  return tokens.some(({ type, content, markup, level }, at) => {
    if (type === 'inline') return DIFF.test(content)
    const isAdded = type === 'bullet_list_open' && markup === '+'
    return isAdded && (level === 0 || tokens[at - 1]?.type === 'bullet_list_close')
  })
}

/** Whether a row has more cells than its table's head, as `a || b` gives it. Markdown drops those. */
function hasCutRow(tokens: Token[], text: string): boolean {
  const lines = text.split(/\r\n?|\n/)
  const cellsIn = ({ map }: Token): number =>
    (lines[map?.[0] ?? 0] ?? '').replace(/^[\s>]*\||\|\s*$/g, '').split(/(?<!\\)\|/).length
  let width = 0
  return tokens.some((token) => {
    if (token.type === 'table_open') width = cellsIn(token)
    return token.type === 'tr_open' && cellsIn(token) > width
  })
}

/**
 * Builds elements from the parser's tokens, so no text is ever read as HTML. Null for a text that
 * would lose words or signs as Markdown.
 */
export function markdown(text: string): ComponentChild[] | null {
  const tokens = parser.parse(text, {})
  return hasBareDiff(tokens) || hasCutRow(tokens, text) ? null : treeOf(tokens)
}
