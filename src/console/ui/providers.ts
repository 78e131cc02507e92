import { quote, suggest } from '../../util/suggest.ts'
import { useSession } from '../session.ts'

/** Gives a check of `provider/model` names, which says if one has a provider that is not set up. */
export function useProviderCheck(): (...models: (string | undefined)[]) => string | undefined {
  const { providers } = useSession().me
  return (...models) => {
    const unknown = models
      .flatMap((model) => /^\s*([^\s/]+)\//.exec(model ?? '')?.[1] ?? [])
      .find((provider) => !providers.includes(provider))
    return unknown && `No provider is named ${quote(unknown)}. ${suggest(unknown, providers)}`
  }
}
