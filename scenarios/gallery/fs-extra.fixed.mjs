// As the maintainer advises: rename, which replaces its target in one step. A power cut would need flushes as well.
import fse from 'fs-extra';
import reported, { saveWith } from './fs-extra.mjs';

export default { ...reported, apply: saveWith(fse.rename) };
