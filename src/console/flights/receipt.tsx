import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { cost, plural } from '../../client/amounts.ts'
import { type Flight, isOver } from '../../contract/flight.ts'
import type { SignedReceipt } from '../../contract/receipt.ts'
import type { Verification } from '../../flight-log/verify.ts'
import { useAction, useLoad } from '../hooks.ts'
import { Icon } from '../ui/icon.tsx'
import { Facts, Fold } from '../ui/page.tsx'
import { Await, Empty, Failure, Notice } from '../ui/states.tsx'
import { Download } from '../ui/text.tsx'
import { Plain } from '../ui/verbatim.tsx'
import { planOf } from './use-plan.ts'

function Finding({ valid, faults, imported }: Verification): VNode {
  return (
    <Notice
      tone={valid && !imported ? 'good' : 'bad'}
      title={
        valid
          ? imported
            ? 'Signed by an imported key'
            : 'Verified in this browser'
          : 'Not verified'
      }
    >
      {valid && (
        <p>
          {imported
            ? 'A key that came with an import, and that this engine does not vouch for,'
            : 'A key that this engine publishes'}{' '}
          signed the receipt, and its hashes match the plan and the flight on this page.
        </p>
      )}
      {faults.slice(0, 20).map((fault) => (
        <p key={fault}>{fault}</p>
      ))}
    </Notice>
  )
}

function Signed({ flight, signed }: { flight: Flight; signed: SignedReceipt }): VNode {
  const [verification, setVerification] = useState<Verification>()
  const { run, busy, error } = useAction()
  const verify = (): Promise<void> =>
    run(async (client) => {
      const [{ verifyReceipt }, jwks, plan] = await Promise.all([
        import('../../flight-log/verify.ts'),
        client.receiptKeys(),
        planOf(client, flight.id),
      ])
      setVerification(await verifyReceipt({ ...signed, jwks, flight, plan }))
    })
  const { receipt } = signed
  const json = JSON.stringify(signed, null, 2)
  const summary = {
    Outcome: [receipt.status, receipt.verdict, receipt.simulated && 'simulated']
      .filter(Boolean)
      .join(' · '),
    Ended: new Date(receipt.endedAt).toLocaleString(),
    Calls: receipt.calls.total,
    Cost: cost(receipt.usage),
    Independence:
      receipt.sharedModels.length > 0 &&
      `In ${plural(receipt.sharedModels.length, 'place')}, a model judged its own work`,
  }
  const hashes = {
    'Task hash': receipt.taskHash,
    'Plan hash': receipt.planHash,
    'Output hash': receipt.outputHash,
  }
  return (
    <section class="card">
      <header>
        <h2>Signed receipt</h2>
        <div class="row">
          <Download text={json} name={`${flight.id}.receipt.json`} />
          <button type="button" class="primary" aria-busy={busy} onClick={verify}>
            <Icon name="check" />
            Verify
          </button>
        </div>
      </header>
      <Failure error={error} />
      {verification && <Finding {...verification} />}
      <Facts of={summary} />
      <Facts class="facts mono" of={hashes} />
      <Fold summary="The whole receipt">
        <Plain text={json} />
      </Fold>
    </section>
  )
}

function Ended({ flight }: { flight: Flight }): VNode {
  const signed = useLoad((client) => client.receipt(flight.id), [flight.id])
  return <Await of={signed}>{(value) => <Signed flight={flight} signed={value} />}</Await>
}

export function ReceiptTab({ flight }: { flight: Flight }): VNode {
  if (isOver(flight)) return <Ended flight={flight} />
  return <Empty icon="check" title="The receipt is signed when the flight ends" />
}
