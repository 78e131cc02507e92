import { render } from 'preact'
import { Shell } from './shell.tsx'
import { Gate } from './sign-in.tsx'

render(
  <Gate>
    <Shell />
  </Gate>,
  document.body,
)
