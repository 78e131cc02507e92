import type { Command } from 'commander'
import { gather } from '../../contract/paging.ts'
import { connect } from '../connect.ts'
import { capDollars } from '../key-limits.ts'
import { spentOfCap } from '../terminal/caps.ts'
import { answer, table, warn } from '../terminal/print.ts'
import { line } from '../terminal/text.ts'

async function list(): Promise<void> {
  const client = await connect()
  const page = await gather((paging) => client.tenants(paging))
  const rows = page.items.map((one) => [one.tenant, one.keys, spentOfCap(one)])
  answer(page, () => table([['TENANT', 'KEYS', 'THIS MONTH'], ...rows]))
}

async function cap(name: string, amount: string): Promise<void> {
  const monthlyBudgetUsd = amount === 'none' ? null : capDollars(amount)
  const client = await connect()
  const [saved, me] = await Promise.all([client.putTenant(name, { monthlyBudgetUsd }), client.me()])
  if (saved.keys === 0 && saved.tenant !== me.tenant)
    warn(`${saved.tenant} has no keys yet. "flight tenants" lists those that have.`)
  answer(saved, () => line(`${saved.tenant}, ${saved.month}: ${spentOfCap(saved)}.`))
}

export function addTenants(program: Command): void {
  const tenants = program.command('tenants').description('list tenants, or cap one')
  tenants
    .command('list', { isDefault: true })
    .description('list tenants with their caps and spend')
    .action(list)
  tenants
    .command('cap')
    .description("set a tenant's monthly cap, with ADMIN_KEY")
    .argument('<tenant>')
    .argument('<usd>', 'US dollars in each UTC month, or "none"')
    .action(cap)
}
