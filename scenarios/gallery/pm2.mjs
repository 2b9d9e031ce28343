// https://github.com/Unitech/pm2/issues/2653, on a program of our own.
// After a reboot the saved list of processes is `[]`. The thread gives no cause. Here the daemon saves the list when it is
// signalled, and by then has dropped the processes that were stopped with it.
import { readFileSync, writeFileSync } from 'node:fs';
import { replaceSync } from './durable.mjs';

export const daemonThat = (onSignal) => ({
  faults: ['term'],
  setup: ({ dir }) => writeFileSync(`${dir}/dump`, '["web"]'),
  open({ dir }) {
    const file = `${dir}/dump`;
    const daemon = { file, running: JSON.parse(readFileSync(file, 'utf8')) };
    process.on('SIGTERM', () => {
      daemon.running = [];
      onSignal(daemon);
    });
    return daemon;
  },
  operations: ['worker', 'mailer'],
  apply(daemon, name) {
    daemon.running.push(name);
    dump(daemon);
  },
  read: (daemon) => daemon.running,
});

const dump = ({ file, running }) => replaceSync(file, JSON.stringify(running));

export default daemonThat((daemon) => {
  dump(daemon);
  process.exit(0);
});
