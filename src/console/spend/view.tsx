import type { VNode } from 'preact'
import type { FlightClient } from '../../client/client.ts'
import type { Me } from '../../contract/keys.ts'
import { everyPage } from '../../contract/paging.ts'
import { Tags } from '../../contract/settings.ts'
import { UsageDimension, type UsageRow } from '../../contract/usage.ts'
import { isOutage } from '../connection.ts'
import { type Loaded, useLoad } from '../hooks.ts'
import { type Params, type Place, withParams } from '../router.ts'
import { useSession } from '../session.ts'
import { OwnCaps } from '../ui/cap-meter.tsx'
import { Filters } from '../ui/filters.tsx'
import { TextField } from '../ui/form.tsx'
import { Fold, PageHead, Tabs } from '../ui/page.tsx'
import { Await, Empty } from '../ui/states.tsx'
import { TagFields } from '../ui/tag-fields.tsx'
import { Chart } from './chart.tsx'
import { PERIODS, periodOf, THIS_MONTH } from './period.ts'
import { Groups, Totals } from './report.tsx'

/** The filters that leave only a part of what a cap counts. */
const NARROWING = [...Object.keys(Tags.shape), 'topologyId']

const GROUPS = ['day', ...UsageDimension.options.filter((name) => name !== 'day')]

const REFRESH_MS = 15_000

function useUsage(by: UsageDimension, filters: Params): Loaded<UsageRow[]> {
  return useLoad(
    (client) => everyPage(({ cursor }) => client.usage({ ...filters, by, cursor })),
    [by, JSON.stringify(filters)],
    REFRESH_MS,
  )
}

/** The key whose spend is shown, or else the tenant, with its cap. */
async function loadSpender(
  client: FlightClient,
  me: Me,
  { keyId, tenant = me.tenant }: Params,
): Promise<{ name: string; monthlyBudgetUsd: number | null }> {
  if (!keyId) return { ...(await client.tenant(tenant)), name: tenant }
  if (keyId === me.keyId) return me
  return client.key(keyId).catch(async (error) => {
    if (isOutage(error)) throw error
    // A revoked key, or a colleague's to a key that cannot read keys, is still named by its spend.
    const [spent] = (await client.usage({ by: 'key', keyId, tenant })).items
    return { name: spent?.keyName ?? keyId, monthlyBudgetUsd: null }
  })
}

export function Spend({ section, params }: Place): VNode {
  const { me } = useSession()
  const { keyId, tenant } = params
  const by = UsageDimension.catch('day').parse(params.by)
  const { name: periodName, ...period } = periodOf(params)
  const narrowing = NARROWING.filter((name) => params[name]).map((name) => [name, params[name]])
  const filters: Params = { ...Object.fromEntries(narrowing), ...period, keyId, tenant }
  const days = useUsage('day', filters)
  const groups = useUsage(by, filters)
  const { value: spender } = useLoad((client) => loadSpender(client, me, params), [keyId, tenant])
  const isCapped = periodName === THIS_MONTH && narrowing.length === 0
  const lead = (
    <>
      What {spender?.name ?? keyId ?? tenant ?? me.tenant} has used, at the configured prices.
      {keyId && <a href={withParams({ keyId: undefined })}>Show all keys</a>}
    </>
  )
  return (
    <>
      <PageHead title="Spend" lead={lead}>
        {!tenant && <OwnCaps />}
      </PageHead>
      <Tabs
        label="Period"
        names={[...PERIODS.keys()]}
        current={periodName ?? ''}
        to={(name) => withParams({ period: name, from: undefined, to: undefined })}
      />
      <Fold summary="Other days, and filters" open={!periodName || narrowing.length > 0}>
        <Filters {...{ section, params }}>
          {(bind) => (
            <>
              <TextField label="From (UTC)" type="date" {...bind('from')} />
              <TextField label="To (UTC)" type="date" {...bind('to')} />
              <TagFields bind={bind} blank="Any" />
              <TextField label="Topology" placeholder="Any" {...bind('topologyId')} />
            </>
          )}
        </Filters>
      </Fold>
      <Await of={days}>
        {(all) =>
          all.length > 0 ? (
            <>
              <Totals days={all} />
              <Chart
                days={all}
                period={period}
                capUsd={(isCapped && spender?.monthlyBudgetUsd) || null}
              />
              <Tabs
                label="Group by"
                names={GROUPS}
                current={by}
                to={(name) => withParams({ by: name })}
              />
              <Await of={groups}>{(rows) => <Groups {...{ rows, by, filters }} />}</Await>
            </>
          ) : (
            <Empty icon="spend" title="No spend to show">
              <p>No flight that matches has used anything in these days.</p>
            </Empty>
          )
        }
      </Await>
    </>
  )
}
