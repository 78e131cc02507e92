import MarkdownIt, { type Token } from 'markdown-it'
import { type ComponentChild, h } from 'preact'

const parser = MarkdownIt({ html: false }).disable('image')
parser.validateLink = (url: string): boolean => /^(https?:\/\/|mailto:)/i.test(url)

/** Past this depth, more nesting says nothing, and enough of it would overflow the stack. */
const MAX_DEPTH = 24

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
      return <pre>{token.content}</pre>
    case 'softbreak':
    case 'hardbreak':
      return <br />
    case 'hr':
      return <hr />
    default:
      return token.content
  }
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
      if (outer !== children) outer.push(h(opener.tag, attributesOf(opener), children))
      children = outer
    }
  }
  return root
}

/** Builds elements from the parser's tokens, so no text is ever read as HTML. */
export function markdown(text: string): ComponentChild[] {
  return treeOf(parser.parse(text, {}))
}
