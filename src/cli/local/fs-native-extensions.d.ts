declare module 'fs-native-extensions' {
  /** Locks an open file without waiting. False if another process holds it. */
  export function tryLock(fd: number, options?: { shared?: boolean }): boolean
}
