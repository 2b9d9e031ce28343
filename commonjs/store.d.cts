export * from '../dist/storage/index.js';
