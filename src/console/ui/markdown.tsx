import MarkdownIt, { type Token } from 'markdown-it'
import { type ComponentChild, h } from 'preact'
import { withCitations } from './citation.tsx'
import { Verbatim } from './verbatim.tsx'

const parser = MarkdownIt({ html: false }).disable('image')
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
      return <code>{token.content}</code>
    case 'fence':
    case 'code_block':
      return DIFF.test(token.content) ? (
        <Verbatim text={token.content} />
      ) : (
        <pre>{token.content}</pre>
      )
    case 'softbreak':
    case 'hardbreak':
      return <br />
    case 'hr':
      return <hr />
    case 'text':
      return withCitations(token.content)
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

/**
 * Builds elements from the parser's tokens, so no text is ever read as HTML. Null for a text with
 * a diff outside a fence, whose signs Markdown would read as bullets.
 */
export function markdown(text: string): ComponentChild[] | null {
  const tokens = parser.parse(text, {})
  const hasBareDiff = tokens.some(({ type, content }) => type === 'inline' && DIFF.test(content))
  return hasBareDiff ? null : treeOf(tokens)
}
