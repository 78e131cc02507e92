export const THEMES = ['auto', 'light', 'dark'] as const
export type Theme = (typeof THEMES)[number]

const SLOT = 'flight.theme'

export function storedTheme(): Theme {
  return THEMES.find((theme) => theme === localStorage.getItem(SLOT)) ?? 'auto'
}

export function applyTheme(theme: Theme): void {
  localStorage.setItem(SLOT, theme)
  if (theme === 'auto') delete document.documentElement.dataset.theme
  else document.documentElement.dataset.theme = theme
}
