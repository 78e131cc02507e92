export function saveFile(name: string, content: string | Uint8Array): void {
  const href = URL.createObjectURL(
    new Blob([content as BlobPart], { type: 'application/octet-stream' }),
  )
  Object.assign(document.createElement('a'), { href, download: name }).click()
  URL.revokeObjectURL(href)
}
