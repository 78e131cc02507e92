import type { VNode } from 'preact'

/** Strokes on a grid of 24. */
const PATHS = {
  launch: 'M21 3 3 10.5l7.5 3 3 7.5zM21 3 10.5 13.5',
  flights: 'M4 6h2m4 0h10M4 12h2m4 0h10M4 18h2m4 0h10',
  inbox: 'M3 13 6 5h12l3 8v6H3zm0 0h5l1.5 3h5l1.5-3h5',
  trials: 'M9 3h6m-5 0v6L4.5 19v2h15v-2L14 9V3M7 15h10',
  spend: 'M5 20v-7m7 7V4m7 16V9',
  topologies: 'M3 9.5h5v5H3zM16 3h5v5h-5zm0 13h5v5h-5zM8 12h4m4-6.5h-4v13h4',
  settings: 'M4 7h9m4 0h3M4 17h3m4 0h9M13 4.5h4v5h-4zm-6 10h4v5H7z',
  auto: 'M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16v16m0-12h6m-6 4h8m-8 4h6',
  light:
    'M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8m0-5v1m0 16v1m9-9h-1M4 12H3m3-6-.5-.5m13 13L18 18m0-12 .5-.5m-13 13L6 18',
  dark: 'M20 14.5A8 8 0 0 1 9.5 4 8.2 8.2 0 1 0 20 14.5',
  exit: 'M10 4H5v16h5m5-12 4 4-4 4m4-4H9',
  close: 'm6 6 12 12M18 6 6 18',
  plus: 'M12 5v14M5 12h14',
  minus: 'M5 12h14',
  fit: 'M4 9V4h5m6 0h5v5m0 6v5h-5m-6 0H4v-5',
  check: 'm5 12.5 4.5 4.5L19 7',
  copy: 'M9 9h11v11H9zM5 15H4V4h11v1',
  download: 'M12 4v11m-5-4 5 5 5-5M5 20h14',
  fork: 'M6 4v16m0-6c0-5 12-1 12-9m-3 2 3-3 3 3',
}
export type IconName = keyof typeof PATHS

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  )
}

export function Brand(): VNode {
  return (
    <span class="brand">
      <svg viewBox="0 0 32 32" aria-hidden="true">
        <rect width="32" height="32" rx="7" />
        <path d="M25 7 6 14.5l8.2 3.3 3.3 8.2z" />
      </svg>
      Flight engine
    </span>
  )
}
