import escapeStringRegexp from 'escape-string-regexp'

const REDACTED = '[redacted]'

/** So few first letters, such as "sk-", give no secret away, and ordinary words end in them. */
const HARMLESS = 3

/** Redacts one text that comes in pieces. What its methods return, joined, is the safe text. */
export interface PieceRedactor {
  push(piece: string): string
  /** What was still held back when the text came to its end. */
  end(): string
}

/** Removes secrets from text, as they are and as a URL or JSON would hold them. */
export class Redactor {
  /** Longest first, so that a secret that holds another goes whole. */
  readonly #forms: string[]
  /** Finds the next letter that a secret starts with, so that the others need no look. */
  readonly #initial: RegExp

  /** A secret with fewer characters than `shortest` is left alone. */
  constructor(secrets: (string | undefined)[], shortest: number) {
    const forms = secrets
      .flatMap((secret = '') => [secret, secret.replace(/^(Bearer|Basic) /i, '')])
      .flatMap((secret) => [
        secret,
        encodeURIComponent(secret),
        JSON.stringify(secret).slice(1, -1),
      ])
      .filter((form) => form.length >= shortest)
    this.#forms = [...new Set(forms)].sort((one, other) => other.length - one.length)
    const initials = forms.map((form) => escapeStringRegexp(form.charAt(0)))
    this.#initial = new RegExp(`[${initials.join('')}]`, 'g')
  }

  readonly redact = (text: string): string =>
    this.#forms.reduce((safe, form) => safe.replaceAll(form, REDACTED), text)

  /** Text is held back only while it reads as the start of a secret, past its harmless letters. */
  readonly inPieces = (): PieceRedactor => {
    /** The end of the text so far, which the next piece may turn into a secret. */
    let tail = ''
    /** How much of `tail` has been let through. */
    let shown = 0
    const take = (text: string, mayGoOn: boolean): string => {
      let safe = ''
      let at = this.#nextInitial(text, 0)
      while (at < text.length && !(mayGoOn && this.#mayBegin(text, at))) {
        const secret = this.#forms.find((form) => text.startsWith(form, at))
        if (secret) {
          safe += text.slice(shown, at) + REDACTED
          shown = at + secret.length
        }
        at = this.#nextInitial(text, at + (secret?.length ?? 1))
      }
      const upTo = text.length - at <= HARMLESS ? text.length : Math.max(at, shown)
      safe += text.slice(shown, upTo)
      tail = text.slice(at)
      shown = upTo - at
      return safe
    }
    return { push: (piece) => take(tail + piece, true), end: () => take(tail, false) }
  }

  #nextInitial(text: string, from: number): number {
    this.#initial.lastIndex = from
    return this.#initial.exec(text)?.index ?? text.length
  }

  /** Whether the text from `at` to its end is the unfinished start of a secret. */
  #mayBegin(text: string, at: number): boolean {
    return this.#forms.some(
      (form) => form.length > text.length - at && form.startsWith(text.slice(at)),
    )
  }
}
