import { CsvError, parse } from 'csv-parse/browser/esm/sync'
import { type Entry, fieldOf, folded, malformed } from './fields.ts'

const DELIMITERS = [',', ';', '\t', '|']

/** No text file holds one, so it never splits a line. */
const NO_DELIMITER = '\0'

/** How far down the header may be, under titles and notes. */
const HEADER_WITHIN = 30

const UNCLOSED = 'A quote opens in this row and is not closed. Write a quote inside quotes as "".'

/** The first line that names a task column, and the delimiter under which it does. */
function findHeader(lines: string[]): { at: number; delimiter: string } {
  const stated = /^"?sep=(.)/i.exec(lines[0] ?? '')?.[1]
  const delimiterOf = (line = ''): string | undefined =>
    [stated ?? [], DELIMITERS]
      .flat()
      .find((mark) => line.includes(mark) && line.split(mark).map(fieldOf).includes('task'))
  for (const [at, line] of lines.slice(0, HEADER_WITHIN).entries()) {
    const delimiter = delimiterOf(line)
    if (delimiter) return { at, delimiter }
    // In a lone column, a comma belongs to the task. Right above a header, "Task" is only a title.
    if (fieldOf(line) === 'task' && !delimiterOf(lines.slice(at + 1).find((next) => next.trim())))
      return { at, delimiter: NO_DELIMITER }
  }
  throw malformed(1, 'No column is named "task". Start with a header, such as: id,task,expected')
}

function readRows(text: string, delimiter: string, first: number): [number, string[]][] {
  const rows: [line: number, cells: string[]][] = []
  let line = first
  const wasQuoted = (cell: string): boolean => text.includes(`"${cell.replaceAll('"', '""')}"`)
  // Relaxed, a space between a closing quote and the delimiter leaves the quotes in the cell.
  const trimmed = (cell: string): string => {
    const inner = /^"(.*)"\s+$/.exec(cell)?.[1]
    return (inner !== undefined && wasQuoted(inner) && !wasQuoted(cell) ? inner : cell).trim()
  }
  try {
    parse(text, {
      delimiter,
      record_delimiter: '\n',
      ltrim: true,
      relax_column_count: true,
      // For a typed row such as: How long is a 12" ruler?
      relax_quotes: true,
      on_record: (cells: string[], { lines }) => {
        // Relaxed, a quote left open runs on to the next row's, and the two tasks would be one.
        const ranOn = cells.find((cell) => /^".*\n/.test(cell))
        if (ranOn && !wasQuoted(ranOn)) throw malformed(line, UNCLOSED)
        rows.push([line, cells.map(trimmed)])
        line = first + lines
        return null
      },
    })
  } catch (error) {
    if (!(error instanceof CsvError)) throw error
    throw malformed(line, error.code === 'CSV_QUOTE_NOT_CLOSED' ? UNCLOSED : error.message)
  }
  return rows
}

/** `="007"` is how an export keeps a spreadsheet from dropping the zeros. */
const unwrapped = (cell: string): string => /^="([^"]*)"$/.exec(cell)?.[1] ?? cell

/** Every cell stays text, so `007` and `1.50` are expected as they were typed. */
export function csvEntries(text: string): Entry[] {
  const lines = text.split('\n')
  const { at, delimiter } = findHeader(lines)
  const rows = readRows(lines.slice(at).join('\n'), delimiter, at + 1)
  const header = rows[0]?.[1] ?? []
  const width = header.findLastIndex(Boolean) + 1
  const isHeader = (cells: string[]): boolean =>
    header.every((name, column) => folded(name) === folded(cells[column] ?? ''))
  // A blank row, or the rule under the header of a Markdown table.
  const isFiller = (cells: string[]): boolean => cells.every((cell) => /^(:?-{2,}:?)?$/.test(cell))
  return rows
    .filter(([, cells]) => !isFiller(cells) && !isHeader(cells))
    .map(([line, cells]) => {
      if (cells.slice(width).some(Boolean)) {
        const mark = JSON.stringify(delimiter)
        throw malformed(line, `This row is longer than the header. Quote text that holds ${mark}.`)
      }
      const named = header.slice(0, width)
      return { line, values: named.map((name, column) => [name, unwrapped(cells[column] ?? '')]) }
    })
}
