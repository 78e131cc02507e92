import type { VNode } from 'preact'
import { count, plural } from '../../client/amounts.ts'
import type { FlightClient } from '../../client/client.ts'
import type { TenantSummary } from '../../contract/caps.ts'
import { Tenant } from '../../contract/keys.ts'
import { everyPage } from '../../contract/paging.ts'
import { check } from '../../contract/parse.ts'
import { useDraft } from '../drafts.ts'
import { numberOf } from '../format.ts'
import { useLoad } from '../hooks.ts'
import { href } from '../router.ts'
import { useMay, useSession } from '../session.ts'
import { CapMeter } from '../ui/cap-meter.tsx'
import { Dialog, Opener } from '../ui/dialog.tsx'
import { faultAt } from '../ui/faults.ts'
import { binder, TextField } from '../ui/form.tsx'
import { Await, Notice } from '../ui/states.tsx'
import { About, type SettingRow, SettingTable } from './section.tsx'

interface DialogProps {
  /** Left out for a new one. */
  of?: TenantSummary
  all: TenantSummary[]
  onClose(): void
}

function CapDialog({ of, all, onClose }: DialogProps): VNode {
  const [values, setValues, draft] = useDraft(`cap ${of?.tenant ?? ''}`, {
    tenant: of?.tenant ?? '',
    monthlyBudgetUsd: of?.monthlyBudgetUsd?.toString() ?? '',
  })
  const bind = binder(values, setValues)
  const act = async (client: FlightClient): Promise<void> => {
    const name = values.tenant.trim()
    const [issue] = check(Tenant, name).issues ?? []
    if (issue) throw faultAt('tenant', issue.message)
    if (!of && all.some(({ tenant }) => tenant === name))
      throw faultAt('tenant', `There is already a tenant named ${name}.`)
    await client.putTenant(name, { monthlyBudgetUsd: numberOf(values.monthlyBudgetUsd) ?? null })
  }
  return (
    <Dialog
      title={of ? `Cap of ${of.tenant}` : 'New tenant'}
      verb="Save"
      {...{ act, draft, onClose }}
    >
      {!of && <TextField label="Tenant" required {...bind('tenant')} />}
      <TextField
        label="Monthly cap (USD)"
        type="number"
        placeholder="None"
        required={!of}
        hint="0 stops every launch. Under a cap, only models with a known price can fly."
        {...bind('monthlyBudgetUsd')}
      />
    </Dialog>
  )
}

export function Caps(): VNode {
  const { me } = useSession()
  const mayAdmin = useMay('admin')
  const tenants = useLoad((client) => everyPage((page) => client.tenants(page)), [])
  const dialog = (of?: TenantSummary) => (onClose: () => void) => (
    <CapDialog {...{ of, onClose }} all={tenants.value ?? []} />
  )
  const row = (one: TenantSummary): SettingRow => {
    const tenant = one.tenant === me.tenant ? undefined : one.tenant
    return {
      key: one.tenant,
      name: one.tenant,
      cells: [
        <a key="spend" href={href('spend', '', { tenant })}>
          <CapMeter cap={one} />
        </a>,
        mayAdmin ? (
          <a key="keys" href={href('settings', 'keys', { tenant })}>
            {plural(one.keys, 'key')}
          </a>
        ) : (
          count(one.keys)
        ),
      ],
      actions: me.isOperator && (
        <Opener label="Change" onClosed={tenants.reload}>
          {dialog(one)}
        </Opener>
      ),
    }
  }
  return (
    <>
      <About text="A tenant's cap is a hard ceiling on what all of its keys spend in a UTC month.">
        {me.isOperator && (
          <Opener class="primary" label="New tenant" onClosed={tenants.reload}>
            {dialog()}
          </Opener>
        )}
      </About>
      <Await of={tenants}>
        {(all) => (
          <SettingTable noun="tenant" head={['Tenant', 'This month', 'Keys']} rows={all.map(row)} />
        )}
      </Await>
      {!me.isOperator && (
        <Notice>
          <p>
            Only the operator sets it: sign in with <code>ADMIN_KEY</code> itself, or run{' '}
            <code>flight tenants cap {me.tenant} USD</code>. A key's own cap is under Keys.
          </p>
        </Notice>
      )}
    </>
  )
}
