import { once } from 'node:events'
import { createServer, type RequestListener } from 'node:http'
import { type AddressInfo, connect, createServer as createTcpServer } from 'node:net'

/** An HTTP server on loopback, by default on a free port, which notes the path of every request. */
export async function listen(listener: RequestListener, port = 0) {
  const paths: string[] = []
  const server = createServer((request, response) => {
    paths.push(request.url ?? '')
    listener(request, response)
  })
  await once(server.listen(port, '127.0.0.1'), 'listening')
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`
  return {
    host,
    url: `http://${host}`,
    paths,
    stop() {
      server.close()
      server.closeAllConnections()
    },
  }
}

/** An address that refuses connections. Its port is held by a client's socket, so no server is given it. */
export async function refusingAddress() {
  const server = createTcpServer((socket) => socket.unref()).unref()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const holder = connect((server.address() as AddressInfo).port, '127.0.0.1')
  await once(holder, 'connect')
  return { url: `http://127.0.0.1:${holder.unref().localPort}` }
}
