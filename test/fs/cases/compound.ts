import { constants } from 'node:fs';
import type { Cases } from '../differential/program.ts';
import { eachPath } from './each-path.ts';

const { COPYFILE_EXCL, COPYFILE_FICLONE } = constants;
const recursive = true;

export const copies: Cases = {
  ...eachPath('copyFile from', (path) => [['copyFile', path, 'g']]),
  ...eachPath('copyFile to', (path) => [['copyFile', 'g', path]]),
  'copyFile onto itself': [
    ['copyFile', 'g', 'hard'],
    ['copyFile', 'f', 'lf'],
  ],
  'copyFile with a mode': [
    ['copyFile', 'f', 'g', COPYFILE_EXCL],
    ['copyFile', 'f', 'a', COPYFILE_EXCL],
    ['copyFile', 'f', 'b', COPYFILE_FICLONE],
  ],
  'copyFile takes the mode and not the time': [
    ['chmod', 'f', 0o666],
    ['utimes', 'f', 1, 2],
    ['copyFile', 'f', 'g'],
    ['copyFile', 'f', 'new'],
  ],
  'cp of a file': [
    ['cp', 'f', 'new'],
    ['cp', 'f', 'a/b/c'],
  ],
  'cp over a file makes a new one': [['cp', 'f', 'g']],
  'cp without force': [
    ['cp', 'f', 'g', { force: false }],
    ['cp', 'f', 'g', { force: false, errorOnExist: true }],
  ],
  'cp of a missing file': [['cp', 'missing', 'new']],
  'cp onto itself': [
    ['cp', 'f', 'f'],
    ['cp', 'g', 'hard'],
  ],
  'cp of a directory needs recursive': [['cp', 'd', 'new']],
  'cp of a tree': [
    ['chmod', 'd/x', 0o600],
    ['cp', 'd', 'new', { recursive }],
  ],
  'cp of a tree with modes': [
    ['chmod', 'd/sub', 0o700],
    ['chmod', 'd', 0o750],
    ['cp', 'd', 'new', { recursive }],
  ],
  'cp into a tree that exists': [
    ['writeFile', 'e/x', 'old'],
    ['link', 'e/x', 'old'],
    ['writeFile', 'e/kept', ''],
    ['cp', 'd', 'e', { recursive }],
  ],
  'cp into a tree without force': [
    ['writeFile', 'e/x', 'old'],
    ['cp', 'd', 'e', { recursive, force: false }],
  ],
  'cp of a directory into itself': [['cp', 'd', 'd/sub/new', { recursive }]],
  'cp between kinds': [
    ['cp', 'd', 'f', { recursive }],
    ['cp', 'f', 'e'],
  ],
  'cp of a link': [
    ['cp', 'lf', 'e/link'],
    ['cp', 'dangling', 'e/dangling'],
  ],
  'cp of a link as it is': [['cp', 'lf', 'e/link', { verbatimSymlinks: true }]],
  'cp through a link': [
    ['cp', 'lf', 'new', { dereference: true }],
    ['cp', 'ld', 'tree', { dereference: true, recursive }],
  ],
  'cp of a link over a link': [
    ['symlink', 'g', 'lg'],
    ['cp', 'lf', 'lg'],
  ],
  'cp of a link over a file': [['cp', 'lf', 'g']],
  'cp of a tree with links': [
    ['symlink', '../x', 'd/sub/up'],
    ['cp', 'd', 'a', { recursive }],
    ['cp', 'd', 'b', { recursive, verbatimSymlinks: true }],
  ],
  'cp with times': [
    ['utimes', 'd/x', 10, 20],
    ['cp', 'd', 'new', { recursive, preserveTimestamps: true }],
  ],
  'cp with a filter': [
    ['cp', 'd', 'a', { recursive, filter: (from) => !from.endsWith('/y') }],
    ['cp', 'd', 'b', { recursive, filter: () => false }],
  ],
  'cp with an async filter': [['cp', 'd', 'a', { recursive, filter: async (from) => !from.endsWith('/x') }]],
};

export const removals: Cases = {
  ...eachPath('rm', (path) => [['rm', path]]),
  ...eachPath('rm by force', (path) => [['rm', path, { recursive, force: true }]]),
  'rm of a missing tree': [['rm', 'missing', { recursive }]],
  'rm leaves what links point to': [
    ['symlink', '../e', 'd/to-e'],
    ['link', 'f', 'd/sub/f'],
    ['writeFile', 'e/kept', ''],
    ['rm', 'd', { recursive, maxRetries: 2 }],
  ],
  'rmdir with recursive': ['d', 'f', 'missing'].map((path) => ['rmdir', path, { recursive }]),
  'two removals of one tree at once': [
    ({ call, dir }) => Promise.all([0, 1].map(() => call('rm', `${dir}/d`, { recursive, force: true }))),
  ],
};
