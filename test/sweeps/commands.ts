// Every known command under `powercut run`. None may change the real working folder or home.
// Run: npm run build && npx tsx test/sweeps/commands.ts [PATTERN]
import { PROGRAMS, SCRIPTS } from '../run/known.ts';
import { verdictOn } from '../run/verdict.ts';

const wanted = new RegExp(process.argv[2] ?? '');
for (const [group, commands] of Object.entries({ script: SCRIPTS, program: PROGRAMS })) {
  for (const command of commands.filter(({ name }) => wanted.test(`${group} ${name}`))) {
    const { isExpected, told } = await verdictOn(command);
    console.log(`${isExpected ? 'ok' : 'WRONG'} ${group} ${command.name}: ${told}`);
    if (!isExpected) process.exitCode = 1;
  }
}
