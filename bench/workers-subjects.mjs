import fs from 'node:fs';
import writeFileAtomic from 'write-file-atomic';

const names = Array.from({ length: 17 }, (_, at) => `name-${at}`);

export default {
  oneCut: {
    faults: ['power'],
    promise: () => true,
    open: ({ dir }) => dir,
    operations: ['create'],
    apply: (dir) => names.forEach((name) => fs.mkdirSync(`${dir}/${name}`)),
    read: (dir) => names.map((name) => fs.existsSync(`${dir}/${name}`)),
  },
  saves: {
    depth: 2,
    promise: 'atomic',
    setup: ({ dir }) => fs.writeFileSync(`${dir}/s.json`, '0'),
    open: ({ dir }) => `${dir}/s.json`,
    operations: [1, 2, 3],
    apply: (file, value) => writeFileAtomic(file, JSON.stringify(value)),
    read: (file) => JSON.parse(fs.readFileSync(file, 'utf8')),
  },
};
