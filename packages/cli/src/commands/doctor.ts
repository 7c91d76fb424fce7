import type { Command } from 'commander';
import { diagnoseServer, diagnoseStore } from '../diagnosis.ts';
import { showStoreReport, storeReportCommand, withClient, type OperatorOptions } from '../operator.ts';
import { replicasOption, withExamples } from '../options.ts';
import { plural, table } from '../terminal/text.ts';

async function doctor(options: OperatorOptions): Promise<void> {
  const findings = await withClient(options, async (client) => [
    ...(await client.servers()).flatMap((server) => diagnoseServer(server, client.requiredReplicas)),
    ...diagnoseStore(await client.status()),
  ]);
  const failures = findings.filter(({ level }) => level === 'fail').length;
  const warnings = findings.filter(({ level }) => level === 'warn').length;
  showStoreReport(options, { ok: failures === 0, findings }, () => [
    ...table(findings.map(({ level, check, subject, message }) => [level.toUpperCase(), check, subject, message])),
    '',
    `${plural(failures, 'failure')}, ${plural(warnings, 'warning')}.`,
  ]);
  if (failures > 0) process.exitCode = 1;
}

/** Adds `onceward doctor`. */
export function registerDoctor(program: Command): void {
  withExamples(
    storeReportCommand(program, 'doctor', 'Check that Redis and the fleet can keep the guarantees')
      .addOption(replicasOption())
      .action(doctor),
    'onceward doctor',
    'onceward doctor --redis rediss://redis.example.com:6380 --json',
  );
}
