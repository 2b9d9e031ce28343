// One of the processes of real-races.ts. For each message it opens, applies one operation, and says whether that returned.
const { default: scenario } = await import(process.argv[2]);

// proper-lockfile throws from a timer when it finds its lock gone.
process.on('uncaughtException', () => {});
async function race({ dir, index, at }) {
  while (Date.now() < at);
  try {
    await scenario.apply(await scenario.open({ dir }), scenario.operations[index]);
    process.send(true);
  } catch {
    process.send(false);
  }
}
process.on('message', (message) => void race(message));
