import type { Command } from 'commander'

export function addRunner(program: Command): void {
  program
    .command('runner')
    .description('do host_seat work with the agents on this machine')
    .argument('[config]', 'a JSON or YAML file that maps agents to commands', 'runner.yaml')
    .option('--check', 'check the config, its commands and its repositories, and stop')
    .action(async (config: string, options: { check?: boolean }) => {
      const { startRunner } = await import('../runner/start.ts')
      await startRunner(config, options)
    })
}
