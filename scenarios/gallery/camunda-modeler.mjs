// https://github.com/camunda/camunda-modeler/issues/1370, on a program of our own.
// The workspace is saved 1.5 s after the last change. A crash may lose that much, but quitting may not, and it drops the timer.
import { readFileSync, writeFileSync } from 'node:fs';
import { replaceSync } from './durable.mjs';

export const save = ({ file, tabs }) => replaceSync(file, JSON.stringify(tabs));

export default {
  faults: ['none'],
  durable: () => false,
  setup: ({ dir }) => writeFileSync(`${dir}/workspace.json`, '["order.bpmn"]'),
  open({ dir }) {
    const file = `${dir}/workspace.json`;
    return { file, tabs: JSON.parse(readFileSync(file, 'utf8')) };
  },
  operations: ['invoice.bpmn', 'refund.bpmn'],
  apply(app, tab) {
    app.tabs.push(tab);
    clearTimeout(app.timer);
    app.timer = setTimeout(save, 1500, app);
  },
  read: (app) => app.tabs,
  close: () => process.exit(0),
};
