import type { VNode } from 'preact'
import type { Template } from '../../contract/settings.ts'
import { TextField } from '../ui/form.tsx'
import { Collection, type Kind } from './collection.tsx'
import { LongText } from './long-text.tsx'

const TEMPLATE: Kind<Template> = {
  noun: 'template',
  about: 'A template is a prompt that nodes share, by naming it in promptTemplateKey.',
  loss: 'Topologies that name it will be refused at launch.',
  head: ['Text'],
  list: (client, page) => client.templates(page),
  valuesOf: ({ key, text }) => ({ name: key, text }),
  cells: ({ text = '' }) => [<LongText key="text" text={text} />],
  Fields: ({ bind }) => (
    <TextField
      label="Text"
      rows={10}
      required
      hint="It may place {{task}}, {{sources}} and {{inputs}}."
      {...bind('text')}
    />
  ),
  save: (client, key, { text = '' }, options) => client.putTemplate(key, text, options),
  remove: (client, key, options) => client.deleteTemplate(key, options),
}

export function Templates(): VNode {
  return <Collection kind={TEMPLATE} />
}
