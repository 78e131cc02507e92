import type { Point } from '@dagrejs/dagre'
import type { ComponentChildren, VNode } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { Icon } from '../ui/icon.tsx'
import type { Size } from './layout.ts'

interface Props {
  content: Size
  room: Size
  /** A point of the content to keep in view. */
  focus?: Point
  tools: ComponentChildren
  children: ComponentChildren
}

const STEP = 1.4
const MAX_ZOOM = 2
const READABLE_ZOOM = 0.6
/** Of a graph that must be zoomed to be read. */
const MIN_HEIGHT = 440

/** Pans by scrolling, which gives touch, wheel and keyboard for nothing, and by dragging. */
export function Viewport({ content, room, focus, tools, children }: Props): VNode {
  const scroller = useRef<HTMLDivElement>(null)
  const anchor = useRef<{ content: Point; screen: Point }>(null)
  const [chosen, setChosen] = useState<number | null>(null)
  /** The zoom was not the reader's choice, so it goes when the focus does. */
  const isForFocus = useRef(false)
  const fit = Math.min(1, room.width / content.width, room.height / content.height)
  const zoom = Math.max(fit, chosen ?? 0)
  const height = Math.ceil(Math.max(content.height * fit, fit < READABLE_ZOOM ? MIN_HEIGHT : 0))
  const centre = { x: room.width / 2, y: height / 2 }

  const zoomTo = (next: number, screen: Point = centre): void => {
    const frame = scroller.current?.getBoundingClientRect() as DOMRect
    const drawing = scroller.current?.firstElementChild?.getBoundingClientRect() as DOMRect
    const x = (screen.x + frame.left - drawing.left) / zoom
    anchor.current = { content: { x, y: (screen.y + frame.top - drawing.top) / zoom }, screen }
    isForFocus.current = false
    setChosen(next <= fit ? null : Math.min(next, MAX_ZOOM))
  }

  useLayoutEffect(() => {
    if (!focus && isForFocus.current) zoomTo(fit)
    if (!focus) return
    anchor.current = { content: focus, screen: centre }
    if (zoom >= READABLE_ZOOM) return
    isForFocus.current = true
    setChosen(1)
  }, [focus, room.width])

  useLayoutEffect(() => {
    if (!anchor.current) return
    const { content: at, screen } = anchor.current
    scroller.current?.scrollTo(at.x * zoom - screen.x, at.y * zoom - screen.y)
  }, [zoom, focus, room.width])

  // A pinch on a trackpad arrives as a wheel with Ctrl held.
  const onWheel = (event: WheelEvent): void => {
    if (!event.ctrlKey && !event.metaKey) return
    event.preventDefault()
    const { left, top } = (event.currentTarget as HTMLElement).getBoundingClientRect()
    const factor = Math.min(STEP, Math.max(1 / STEP, Math.exp(-event.deltaY / 100)))
    zoomTo(zoom * factor, { x: event.clientX - left, y: event.clientY - top })
  }

  const onPointerMove = (event: PointerEvent): void => {
    if (event.pointerType !== 'mouse' || event.buttons !== 1 || chosen === null) return
    // Capturing turns the click that ends a drag away from the node under the pointer.
    if (Math.hypot(event.movementX, event.movementY) > 2) {
      scroller.current?.setPointerCapture(event.pointerId)
    }
    scroller.current?.scrollBy(-event.movementX, -event.movementY)
  }

  return (
    <>
      <div
        ref={scroller}
        class={chosen === null ? 'viewport' : 'viewport zoomed'}
        style={{ height: `${height}px` }}
        {...{ onWheel, onPointerMove, onDragStart: (event: Event) => event.preventDefault() }}
      >
        <svg
          width={Math.floor(content.width * zoom)}
          height={Math.floor(content.height * zoom)}
          viewBox={`0 0 ${content.width} ${content.height}`}
          aria-label="Nodes and edges"
        >
          {children}
        </svg>
      </div>
      <div class="graph-tools">
        {tools}
        <button type="button" class="quiet" title="Zoom out" onClick={() => zoomTo(zoom / STEP)}>
          <Icon name="minus" />
        </button>
        <output>{Math.round(zoom * 100)}%</output>
        <button type="button" class="quiet" title="Zoom in" onClick={() => zoomTo(zoom * STEP)}>
          <Icon name="plus" />
        </button>
        <button type="button" class="quiet" title="Fit" onClick={() => zoomTo(fit)}>
          <Icon name="fit" />
        </button>
      </div>
    </>
  )
}
