import { expect, test } from 'vitest'
import { prebuilt } from '../../src/store/prebuilt.ts'
import { flights } from '../../src/store/schema.ts'

test('a value that an earlier call did not name is still written', () => {
  const update = prebuilt((db, columns) => [db.update(flights).set(columns)])
  expect(update({ squad: 'S' })).toMatchObject([{ params: ['S'] }])
  expect(update({ squad: 'T', label: 'L' })).toMatchObject([{ params: ['T', 'L'] }])
  expect(update({ squad: '' })).toMatchObject([{ params: [''] }])
})
