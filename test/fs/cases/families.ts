import { attributes, permissions } from './attributes.ts';
import { copies, removals } from './compound.ts';
import { data, opening, wholeFiles } from './data.ts';
import { directories, links, names, paths } from './names.ts';
import { handles, objects, streams } from './objects.ts';
import { divergences, rejections } from './edges.ts';

export const FAMILIES = {
  opening,
  data,
  'whole files': wholeFiles,
  names,
  links,
  directories,
  paths,
  attributes,
  permissions,
  copies,
  removals,
  streams,
  handles,
  objects,
  rejections,
  divergences,
};
