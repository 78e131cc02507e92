import { useLayoutEffect } from 'preact/hooks'
import type { Place } from './router.ts'

/** Any of these means that the user has taken over the scrolling. */
const GESTURES = ['wheel', 'touchstart', 'keydown', 'pointerdown']

/** By the id in each history entry. Browsers limit how often the entry itself may be written. */
const positions = new Map<number, number>()

/** Scrolls to `top` as the page grows, since Back arrives before its content has loaded. */
function returnTo(top: number, stop: AbortController): void {
  const observer = new ResizeObserver(() => {
    scrollTo(0, top)
    if (scrollY >= top - 1) stop.abort()
  })
  observer.observe(document.querySelector('main') ?? document.body)
  stop.signal.addEventListener('abort', () => observer.disconnect())
  for (const gesture of GESTURES)
    addEventListener(gesture, () => stop.abort(), { signal: stop.signal })
}

/** A new page starts at its top, and Back returns to where the last one was left. */
export function useScrollMemory(page: string, place: Place): void {
  useLayoutEffect(() => {
    history.scrollRestoration = 'manual'
    scrollTo(0, 0)
  }, [page])
  useLayoutEffect(() => {
    if (!history.state) history.replaceState({ id: Math.random() }, '')
    const { id } = history.state
    const returning = new AbortController()
    const top = positions.get(id)
    if (top === undefined) returning.abort()
    else returnTo(top, returning)
    const note = (): void => {
      if (returning.signal.aborted && history.state?.id === id) positions.set(id, scrollY)
    }
    addEventListener('scroll', note)
    addEventListener('click', note, true)
    return () => {
      returning.abort()
      removeEventListener('scroll', note)
      removeEventListener('click', note, true)
    }
  }, [place])
}
